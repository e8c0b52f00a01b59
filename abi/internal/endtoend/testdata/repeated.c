/* Collectives repeated for long enough that collective segments wrap around and the tuner changes algorithm, with
 * late ranks, types that differ between ranks, and non-blocking calls in progress. The arguments are the number of
 * rounds and a seed. */
#include "check.h"

enum { MOST = 70000 };
static const int counts[] = {0, 1, 12, 13, 300, 2049, 8193, 33000, MOST};
static int *out, *in;
static double *terms, *sums;
static unsigned shared_seed, own_seed;
static MPI_Datatype spaced;

static int pick(int n) { return rand_r(&shared_seed) % n; }
static int value(int turn, int from, int to, int i) { return turn * 31 + from * 7 + to * 3 + i; }

/* No two orders of adding these give the same bits. */
static double term(int turn, int from, int i) { return (1 + (turn + i * 13 + from * 5) % 97) / (3.0 + from * from * 1e3); }

static double tree_sum(int turn, int first, int ranks, int i)
{
	int half = 1;
	while (2 * half < ranks)
		half *= 2;
	return ranks == 1 ? term(turn, first, i) : tree_sum(turn, first, half, i) + tree_sum(turn, first + half, ranks - half, i);
}

static void reduction(int kind, int turn, int n, int root, MPI_Comm comm, int me, int ranks)
{
	int upto = kind == 3 ? me + 1 : kind == 4 ? me : ranks, skip = kind == 2 ? me * n : 0;
	int in_place = turn % 3 == 0 && (kind != 1 || me == root);
	double *operand = in_place ? sums : terms;
	void *from = in_place ? MPI_IN_PLACE : terms;

	for (int i = 0; i < n * (kind == 2 ? ranks : 1); i++)
		operand[i] = term(turn, me, i);
	if (kind == 0)
		MPI_Allreduce(from, sums, n, MPI_DOUBLE, MPI_SUM, comm);
	else if (kind == 1)
		MPI_Reduce(from, sums, n, MPI_DOUBLE, MPI_SUM, root, comm);
	else if (kind == 2)
		MPI_Reduce_scatter_block(from, sums, n, MPI_DOUBLE, MPI_SUM, comm);
	else
		(kind == 3 ? MPI_Scan : MPI_Exscan)(from, sums, n, MPI_DOUBLE, MPI_SUM, comm);
	for (int i = 0; i < n && upto > 0 && (kind != 1 || me == root); i += 1 + i / 64)
		CHECK(sums[i] == tree_sum(turn, 0, upto, skip + i));
}

/* Odd ranks receive into every other int. */
static void movement(int kind, int turn, int n, int root, MPI_Comm comm, int me, int ranks)
{
	int gap = 1 + me % 2, each = kind == 2 || kind >= 4, sizes[MAX_RANKS], places[MAX_RANKS];
	MPI_Datatype type = gap == 2 ? spaced : MPI_INT;

	for (int to = 0; to < ranks; to++) {
		sizes[to] = n, places[to] = to * n;
		for (int i = 0; i < n && (each || to == 0); i++)
			out[to * n + i] = value(turn, me, to, i);
	}
	if (kind == 0)
		me == root ? MPI_Bcast(out, n, MPI_INT, root, comm) : MPI_Bcast(in, n, type, root, comm);
	else if (kind == 1)
		MPI_Gather(out, n, MPI_INT, in, n, type, root, comm);
	else if (kind == 2)
		MPI_Scatter(out, n, MPI_INT, in, n, type, root, comm);
	else if (kind == 3)
		MPI_Allgather(out, n, MPI_INT, in, n, type, comm);
	else if (kind == 4)
		MPI_Alltoall(out, n, MPI_INT, in, n, type, comm);
	else
		MPI_Alltoallv(out, sizes, places, MPI_INT, in, sizes, places, type, comm);
	int items = kind == 0 ? me != root : kind == 1 ? (me == root) * ranks : kind == 2 ? 1 : ranks;
	for (int item = 0; item < items; item++)
		for (int i = 0; i < n; i++)
			EQUAL(in[(item * n + i) * gap], value(turn, kind == 0 || kind == 2 ? root : item, each ? me : 0, i));
}

static void burst(MPI_Comm comm, int *turn)
{
	int me, ranks, kind = pick(12), n = counts[pick(sizeof counts / sizeof *counts)], late = pick(3) == 0, moving = pick(2);
	int calls = 1 + pick(n > 2000 ? 12 : n > 100 ? 150 : 1500), root = pick(MAX_RANKS), one = 1, total = 0;
	MPI_Request request;

	MPI_Comm_rank(comm, &me);
	MPI_Comm_size(comm, &ranks);
	MPI_Iallreduce(&one, &total, 1, MPI_INT, MPI_SUM, comm, &request);
	for (int i = 0; i < calls; i++, ++*turn) {
		if (late && rand_r(&own_seed) % (calls * ranks) < 2)
			usleep(rand_r(&own_seed) % 3000);
		if (kind == 11)
			MPI_Barrier(comm);
		else
			(kind < 5 ? reduction : movement)(kind < 5 ? kind : kind - 5, *turn, n, (root + moving * i) % ranks, comm, me, ranks);
	}
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	EQUAL(total, ranks);
}

int main(int argc, char **argv)
{
	enum { COMMS = 3 };
	MPI_Comm comms[COMMS] = {WORLD};
	int turn = 0;

	start();
	shared_seed = atoi(argv[argc - 1]), own_seed = shared_seed + 1 + rank;
	out = malloc(size * MOST * sizeof *out), in = malloc(2 * size * MOST * sizeof *in);
	terms = malloc(size * MOST * sizeof *terms), sums = malloc(size * MOST * sizeof *sums);
	MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
	MPI_Type_commit(&spaced);
	for (int round = 0; round < atoi(argv[argc - 2]); round++) {
		/* Collective segments pass from freed communicators to new ones while ranks are far apart. */
		for (int i = 1; i < COMMS; i++) {
			if (round % (4 * i) != 0)
				continue;
			if (round > 0)
				MPI_Comm_free(&comms[i]);
			MPI_Comm_split(WORLD, rank % i, pick(2) ? rank : -rank, &comms[i]);
		}
		burst(comms[pick(COMMS)], &turn);
	}
	return finish();
}
