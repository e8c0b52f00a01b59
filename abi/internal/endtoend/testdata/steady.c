/* Repeats each case until every inner-loop function in it has gone WINDOW steps without crossing cgo or allocating.
 * It prints the functions that have, and fails if one does not within LIMIT steps. The argument names a part. */
#include "check.h"
#include "slow_calls.c"

enum { WINDOW = 1000, LIMIT = 40000, MOST = 200 };

/* The generated header wraps each inner-loop function in COUNTED, and defines FUNCTIONS and their names. */
#define COUNTED(function, ...) ({ long before_ = slow_calls(); int code_ = __VA_ARGS__; record(function, slow_calls() != before_); code_; })
#include "inner.h"

static struct { int called, steady, since; } seen[FUNCTIONS];
static int step;

static void record(int function, int slow)
{
	if (slow || !seen[function].called)
		seen[function].since = step + slow;
	seen[function].called = 1;
}

#define REPEAT(name) repeat(name, #name)

static void repeat(void (*one_step)(void), const char *name)
{
	int unsteady = 1;

	memset(seen, 0, sizeof seen);
	for (step = 0; unsteady && step < LIMIT;) {
		EACH(i, 100) one_step(), step++;
		unsteady = 0;
		EACH(f, FUNCTIONS) {
			seen[f].steady |= step - seen[f].since >= WINDOW;
			unsteady |= seen[f].called && !seen[f].steady;
		}
		PMPI_Allreduce(MPI_IN_PLACE, &unsteady, 1, MPI_INT, MPI_LOR, WORLD);
	}
	EACH(f, FUNCTIONS)
		if (seen[f].called)
			printf("%s %s in %s on rank %d\n", seen[f].steady ? "steady" : "unsteady", names[f], name, rank);
}

#define IGNORE MPI_STATUS_IGNORE

static int out[MAX_RANKS * 2 * MOST * 100], in[MAX_RANKS * 2 * MOST * 100];
static MPI_Comm inter, ring, graph, dist_graph;
static MPI_Datatype spaced; /* an int and a gap */
static MPI_Op own_op;

/* A case's data. The count changes from step to step. */
static MPI_Datatype type;
static int scale = 1;
#define COUNT (scale * (4 + step % 3))

static void add(void *a, void *b, count_t *n, MPI_Datatype *of)
{
	int stride = *of == spaced ? 2 : 1;
	EACH(i, *n) ((int *)b)[i * stride] += ((int *)a)[i * stride];
}

#include "steady_collectives.h"
#include "steady_queries.h"
#include "steady_transfers.h"
#include "steady_windows.h"

int main(int argc, char **argv)
{
	MPI_Comm half;
	int index[MAX_RANKS], edges[MAX_RANKS];

	start();
	MPI_Comm_split(WORLD, rank == 0, 0, &half);
	MPI_Intercomm_create(half, 0, WORLD, rank == 0, 0, &inter);
	MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring);
	EACH(i, size) index[i] = i + 1, edges[i] = (i + 1) % size;
	MPI_Graph_create(WORLD, size, index, edges, 0, &graph);
	MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, (int[]){3}, 1, &next, (int[]){3}, MPI_INFO_NULL, 0, &dist_graph);
	MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
	MPI_Type_commit(&spaced);
	MPI_Op_create(add, 1, &own_op);
	type = MPI_INT;

	CHECK(argc == 2);
	if (strcmp(argv[1], "queries") == 0)
		all_queries();
	else if (strcmp(argv[1], "transfers") == 0)
		all_transfers();
	else if (strcmp(argv[1], "collectives") == 0)
		all_collectives();
	else
		all_windows();
	return finish();
}
