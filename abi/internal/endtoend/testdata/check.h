/* Shared by the test programs. An MPI call that fails ends the job by itself. */
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With LARGE, a generated header renames each function to its _c form. */
#ifdef LARGE
#include "large.h"
typedef MPI_Count count_t, bytes_t;
typedef MPI_Aint disp_t;
#else
typedef int count_t, disp_t;
typedef MPI_Aint bytes_t;
#endif

/* With FORM, another makes each collective a non-blocking or a persistent one, and waits for it. */
#define IMMEDIATE(start, init, ...) ({ MPI_Request r_; start(__VA_ARGS__, &r_); MPI_Wait(&r_, MPI_STATUS_IGNORE); })
#define PERSISTENT(start, init, ...) \
	({ MPI_Request r_; init(__VA_ARGS__, MPI_INFO_NULL, &r_); MPI_Start(&r_); MPI_Wait(&r_, MPI_STATUS_IGNORE); MPI_Request_free(&r_); })
#ifdef FORM
#include "forms.h"
#endif

#ifdef MPI_ABI_VERSION
#define STANDARD_ABI 1
#else
#define STANDARD_ABI 0
#endif

#define WORLD MPI_COMM_WORLD
#define MAX_RANKS 16

static int rank, size, next, previous;

#define EACH(i, n) for (int i = 0; i < (n); i++)
#define CHECK(condition) EQUAL(!!(condition), 1)
#define EQUAL(got, want) equal((long long)(got), (long long)(want), #got, __FILE__, __LINE__)
#define INTS(got, ...) CHECK(memcmp(got, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__})) == 0)

static inline void equal(long long got, long long want, const char *what, const char *file, int line)
{
	if (got != want) {
		fprintf(stderr, "%s:%d: rank %d: %s is %lld, want %lld\n", file, line, rank, what, got, want);
		exit(99);
	}
}

static inline void learn_ranks(void)
{
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	next = (rank + 1) % size;
	previous = (rank + size - 1) % size;
}

static inline void start(void)
{
	MPI_Init(NULL, NULL);
	learn_ranks();
}

/* Returns the lowest rank that has this one's host name. Every rank must call it. */
static inline int first_on_host(void)
{
	char own[MPI_MAX_PROCESSOR_NAME] = "", all[size][sizeof own];
	int first;

	MPI_Get_processor_name(own, &first);
	MPI_Allgather(own, sizeof own, MPI_CHAR, all, sizeof own, MPI_CHAR, WORLD);
	for (first = 0; strcmp(all[first], own) != 0;)
		first++;
	return first;
}

/* The harness counts these lines, so a rank that left early does not pass. */
static inline int finish(void)
{
	MPI_Finalize();
	printf("ok %d\n", rank);
	return 0;
}

/* Returns a field of /proc/self/status that is in KiB. */
static inline long status_kib(const char *field)
{
	char line[256];
	long kib = -1;
	FILE *status = fopen("/proc/self/status", "r");
	while (fgets(line, sizeof line, status))
		if (strncmp(line, field, strlen(field)) == 0)
			kib = atol(line + strlen(field) + 1);
	fclose(status);
	CHECK(kib > 0);
	return kib;
}
