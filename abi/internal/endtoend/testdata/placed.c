/* Checks a rank's variables against MPI, in the job, in a spawned job, and in a child that is a world of one.
 * With the argument "bound", checks that no two ranks' OpenMP threads may use the same CPU. */
#define _GNU_SOURCE
#include <mpi.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(ok) ((ok) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), exit(1)))

static int is(const char *name, int value) { return getenv(name) && atoi(getenv(name)) == value; }

static void check_variables(int rank, int size) {
    MPI_Comm node;
    int local_rank, local_size;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_size(node, &local_size);
    CHECK(is("PMI_RANK", rank) && is("OMPI_COMM_WORLD_RANK", rank) && is("MV2_COMM_WORLD_RANK", rank));
    CHECK(is("PMI_SIZE", size) && is("OMPI_COMM_WORLD_SIZE", size) && is("MV2_COMM_WORLD_SIZE", size));
    CHECK(is("MPI_LOCALRANKID", local_rank) && is("OMPI_COMM_WORLD_LOCAL_RANK", local_rank) && is("MV2_COMM_WORLD_LOCAL_RANK", local_rank));
    CHECK(is("MPI_LOCALNRANKS", local_size) && is("OMPI_COMM_WORLD_LOCAL_SIZE", local_size) && is("MV2_COMM_WORLD_LOCAL_SIZE", local_size));
}

static void check_apart(int size) {
    cpu_set_t used, all[size];
    CPU_ZERO(&used);
#pragma omp parallel
    {
        cpu_set_t own;
        sched_getaffinity(0, sizeof own, &own);
#pragma omp critical
        CPU_OR(&used, &used, &own);
    }
    MPI_Allgather(&used, sizeof used, MPI_BYTE, all, sizeof used, MPI_BYTE, MPI_COMM_WORLD);
    CPU_AND(&used, &all[0], &all[1]);
    CHECK(CPU_COUNT(&used) == 0);
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    const char *role = argc > 1 ? argv[1] : "";
    if (strcmp(role, "child") == 0) {
        CHECK(size == 1);
    } else if (strcmp(role, "bound") == 0) {
        check_apart(size);
    } else {
        check_variables(rank, size);
        CHECK(omp_get_max_threads() == omp_get_num_procs());
        char command[4096];
        snprintf(command, sizeof command, "'%s' child >/dev/null", argv[0]);
        CHECK(system(command) == 0);
        if (other == MPI_COMM_NULL)
            MPI_Comm_spawn(argv[0], (char *[]){"spawned", NULL}, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
        MPI_Comm_disconnect(&other);
    }
    MPI_Finalize();
    if (strcmp(role, "spawned") != 0) printf("ok %d\n", rank);
}
