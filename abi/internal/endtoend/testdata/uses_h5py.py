import sys

import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
assert MPI.Get_library_version().startswith("Tutti") and h5py.get_config().mpi
whole = numpy.arange(600 * 40 * world.size, dtype="f8").reshape(600, -1)
layouts = {"plain": {}, "chunked": {"chunks": (64, 25)}, "compressed": {"chunks": (64, 25), "compression": "gzip"}}

# Each rank writes a band of columns, and reads back every fourth one.
with h5py.File(sys.argv[1], "w", driver="mpio", comm=world) as f:
    band = numpy.s_[:, 40 * world.rank : 40 * (world.rank + 1)]
    for name, layout in layouts.items():
        data = f.create_dataset(name, whole.shape, whole.dtype, **layout)
        with data.collective:
            data[band] = whole[band]

with h5py.File(sys.argv[1], "r", driver="mpio", comm=world) as f:
    comb = numpy.s_[:, world.rank :: world.size]
    for name in layouts:
        data = f[name]
        with data.collective:
            assert (data[comb] == whole[comb]).all(), name

# Without MPI it must hold the same.
if world.rank == 0:
    with h5py.File(sys.argv[1], "r") as f:
        assert all((f[name][...] == whole).all() for name in layouts)

sys.stdout.write(f"ok {world.rank}\n")
