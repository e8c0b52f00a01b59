/* Uses each kind of shared memory: all pairs' rings, the collective segments of many communicators, and windows.
 * The argument is the MiB of one window on the whole node. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size;

#define CHECK(ok) ((ok) ? (void)0 : (fprintf(stderr, "rank %d: line %d\n", rank, __LINE__), exit(1)))

static void all_pairs(void) {
    enum { N = 64 };
    int out[N], in[N];
    for (int step = 0; step < size; step++) {
        int to = (rank + step) % size, from = (rank + size - step) % size;
        out[N - 1] = rank * size + to;
        MPI_Sendrecv(out, N, MPI_INT, to, 0, in, N, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(in[N - 1] == from * size + rank);
    }
}

/* Each communicator makes enough calls to take up collective segments, if any are left. */
static void communicators(int count) {
    enum { N = 256 };
    MPI_Comm comms[count];
    for (int c = 0; c < count; c++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[c]);
        for (int call = 0; call < 16; call++) {
            int values[N] = {[N - 1] = rank + c + call};
            MPI_Allreduce(MPI_IN_PLACE, values, N, MPI_INT, MPI_SUM, comms[c]);
            CHECK(values[N - 1] == size * (size - 1) / 2 + size * (c + call));
        }
    }
    for (int c = 0; c < count; c++) MPI_Comm_free(&comms[c]);
}

/* Each rank puts its number at the end of the next rank's part. */
static void put_round(MPI_Win win, char *own, MPI_Aint bytes) {
    int got;
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, bytes - sizeof rank, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    memcpy(&got, own + bytes - sizeof got, sizeof got);
    CHECK(got == (rank + size - 1) % size);
}

static void windows(MPI_Aint bytes) {
    MPI_Win allocated, shared, created;
    char *first, *second, third[64];
    MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &first, &allocated);
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &second, &shared);
    MPI_Win_create(third, sizeof third, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &created);
    put_round(allocated, first, bytes);
    put_round(shared, second, bytes);
    put_round(created, third, sizeof third);
    CHECK(rank == 0 || ((int *)second)[-1] == (rank + size - 2) % size);
    MPI_Win_free(&allocated);
    MPI_Win_free(&shared);
    MPI_Win_free(&created);
}

/* Returns the MiB of shared memory that the rank has mapped. */
static long shared_mib(void) {
    long total = 0, start, end;
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if ((strstr(line, "memfd:tutti (") || strstr(line, "/SYSV")) && sscanf(line, "%lx-%lx", &start, &end) == 2) total += end - start;
    fclose(maps);
    return total >> 20;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    CHECK(shared_mib() < 8);
    all_pairs();
    CHECK(shared_mib() < 32);
    communicators(size > 64 ? 1 : 34);
    for (int round = 0; round < (size > 64 ? 1 : 2); round++) {
        long before = shared_mib();
        windows((atol(argv[1]) << 20) / size & ~7);
        CHECK(round == 0 || shared_mib() == before);
    }
    MPI_Finalize();
    printf("ok %d\n", rank);
}
