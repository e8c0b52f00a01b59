import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
assert MPI.Get_library_version().startswith("Tutti")
assert world.allgather({"rank": world.rank})[-1] == {"rank": world.size - 1}

# A test completes a matched receive, and finds all that has come.
sends = [world.issend(tag, world.rank, tag) for tag in range(3)]
assert world.mprobe(world.rank, 0).irecv().test() == (True, 0)
MPI.Request.waitall([world.irecv(source=world.rank, tag=tag) for tag in (1, 2)] + sends)
receives = [world.irecv(source=world.rank, tag=tag) for tag in range(2)]
world.ssend(0, world.rank, 0)
world.send(1, world.rank, 1)
assert MPI.Request.testsome(receives) == ([0, 1], [0, 1])

sys.stdout.write(f"ok {world.rank}\n")
