"""Makes the same mistake on two lines, one of them in a second thread, unless the argument is "correctly"."""
import array
import sys
import threading

from mpi4py import MPI

world, value = MPI.COMM_WORLD, array.array("i", [1])
op = MPI.MAX if world.rank == 1 and "correctly" not in sys.argv else MPI.SUM


def step():
    world.Allreduce(MPI.IN_PLACE, value, op)  # @thread


for _ in range(3):
    world.Allreduce(MPI.IN_PLACE, value, op)  # @loop
thread = threading.Thread(target=step)
thread.start()
thread.join()
