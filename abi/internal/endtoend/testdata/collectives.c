/* Every blocking collective, with and without MPI_IN_PLACE. Arguments that the
 * standard calls insignificant are given rubbish. */
#include "check.h"

#define RUBBISH ((MPI_Datatype)0x1234567)

static int *in, *out, n, in_place;
static count_t counts[MAX_RANKS];
static disp_t displs[MAX_RANKS];

static int value(int from, int i) { return from * 1000003 + i; }

static void fill(void)
{
	EACH(i, (n + 1) * size * 2)
		in[i] = value(rank, i), out[i] = -1;
}

static void rooted(int root, int is_v)
{
	int here = rank == root, mine = is_v ? counts[rank] : n, skip = in_place && here;
	MPI_Datatype own = skip ? RUBBISH : MPI_INT, roots = here ? MPI_INT : RUBBISH;

	fill();
	MPI_Bcast(in, n, MPI_INT, root, WORLD);
	EACH(i, n) EQUAL(in[i], value(root, i));

	fill();
	if (skip)
		memcpy(out + (is_v ? displs[rank] : rank * n), in, mine * sizeof *in);
	if (is_v)
		MPI_Gatherv(skip ? MPI_IN_PLACE : in, mine, own, here ? out : NULL, here ? counts : NULL, here ? displs : NULL, roots, root, WORLD);
	else
		MPI_Gather(skip ? MPI_IN_PLACE : in, n, own, here ? out : NULL, here ? n : -1, roots, root, WORLD);
	EACH(r, here ? size : 0) EACH(i, is_v ? counts[r] : n)
		EQUAL(out[(is_v ? displs[r] : r * n) + i], value(r, i));

	fill();
	if (is_v)
		MPI_Scatterv(here ? in : NULL, here ? counts : NULL, here ? displs : NULL, roots, skip ? MPI_IN_PLACE : out, mine, own, root, WORLD);
	else
		MPI_Scatter(here ? in : NULL, here ? n : -1, roots, skip ? MPI_IN_PLACE : out, n, own, root, WORLD);
	EACH(i, mine) EQUAL(out[i], skip ? -1 : value(root, (is_v ? displs[rank] : rank * n) + i));
	EQUAL(out[mine], -1);

	fill();
	MPI_Reduce(skip ? MPI_IN_PLACE : in, skip ? in : here ? out : NULL, n, MPI_INT, MPI_MAX, root, WORLD);
	EACH(i, here ? n : 0) EQUAL((skip ? in : out)[i], value(size - 1, i));
}

static void allgathers(int is_v)
{
	int mine = is_v ? counts[rank] : n;
	void *from = in_place ? MPI_IN_PLACE : in;
	MPI_Datatype own = in_place ? MPI_DATATYPE_NULL : MPI_INT;

	fill();
	if (in_place)
		memcpy(out + (is_v ? displs[rank] : rank * n), in, mine * sizeof *in);
	if (is_v)
		MPI_Allgatherv(from, mine, own, out, counts, displs, MPI_INT, WORLD);
	else
		MPI_Allgather(from, n, own, out, n, MPI_INT, WORLD);
	EACH(r, size) EACH(i, is_v ? counts[r] : n)
		EQUAL(out[(is_v ? displs[r] : r * n) + i], value(r, i));
}

static void alltoalls(int form)
{
	count_t pair[MAX_RANKS];
	disp_t at[MAX_RANKS];
	MPI_Datatype types[MAX_RANKS];
	void *from = in_place ? MPI_IN_PLACE : in;
	int *to = in_place ? in : out;

	fill();
	EACH(r, size) {
		pair[r] = form && (r + rank) % 3 == 1 ? 0 : n;
		at[r] = r * n * (form == 2 ? sizeof(int) : 1);
		types[r] = pair[r] ? MPI_INT : MPI_DATATYPE_NULL;
	}
	if (form == 0)
		MPI_Alltoall(from, n, in_place ? RUBBISH : MPI_INT, to, n, MPI_INT, WORLD);
	else if (form == 1)
		MPI_Alltoallv(from, in_place ? NULL : pair, in_place ? NULL : at, MPI_INT, to, pair, at, MPI_INT, WORLD);
	else
		MPI_Alltoallw(from, in_place ? NULL : pair, in_place ? NULL : at, in_place ? NULL : types, to, pair, at, types, WORLD);
	EACH(r, size) EACH(i, pair[r]) EQUAL(to[r * n + i], value(r, rank * n + i));
}

static int sum(int ranks, int i) { return 1000003 * (ranks * (ranks - 1) / 2) + ranks * i; }

static void reductions(void)
{
	void *from = in_place ? MPI_IN_PLACE : in;
	int *to = in_place ? in : out, first = 0;

	fill();
	MPI_Allreduce(from, to, n, MPI_INT, MPI_SUM, WORLD);
	EACH(i, n) EQUAL(to[i], sum(size, i));
	fill();
	MPI_Scan(from, to, n, MPI_INT, MPI_SUM, WORLD);
	EACH(i, n) EQUAL(to[i], sum(rank + 1, i));
	fill();
	MPI_Exscan(from, to, n, MPI_INT, MPI_SUM, WORLD);
	EACH(i, rank ? n : 0) EQUAL(to[i], sum(rank, i));
	fill();
	MPI_Reduce_scatter_block(from, to, n, MPI_INT, MPI_SUM, WORLD);
	EACH(i, n) EQUAL(to[i], sum(size, rank * n + i));
	fill();
	MPI_Reduce_scatter(from, to, counts, MPI_INT, MPI_SUM, WORLD);
	EACH(r, rank) first += counts[r];
	EACH(i, counts[rank]) EQUAL(to[i], sum(size, first + i));
}

int main(void)
{
	static const int lengths[] = {0, 1, 1, 50, 20000};

	start();
	EACH(l, 5) {
		n = lengths[l];
		in = malloc((n + 1) * size * 2 * sizeof *in);
		out = malloc((n + 1) * size * 2 * sizeof *out);
		EACH(r, size) {
			counts[r] = r == 1 ? 0 : n + r % 2;
			displs[r] = (size - 1 - r) * (n + 2);
		}
		for (in_place = 0; in_place < 2; in_place++) {
			EACH(is_v, 2) {
				rooted(0, is_v);
				rooted(size - 1, is_v);
				allgathers(is_v);
			}
			EACH(form, 3) alltoalls(form);
			reductions();
		}
		free(in), free(out);
	}
	return finish();
}
