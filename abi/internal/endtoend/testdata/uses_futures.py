"""A pool of spawned workers, twice over."""
from mpi4py.futures import MPIPoolExecutor

if __name__ == "__main__":
    for workers in (2, None):
        with MPIPoolExecutor(workers) as pool:
            assert list(pool.map(pow, range(20), [2] * 20)) == [i * i for i in range(20)]
    print("ok 0")
