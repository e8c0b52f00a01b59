"""As watchdogs.c, with a thread of Python's."""
import os
import sys
import threading

from mpi4py import MPI

if len(sys.argv) > 1:
    threading.Timer(5, os._exit, [42]).start()
else:
    threading.Thread(target=threading.Event().wait).start()
MPI.COMM_WORLD.recv()
