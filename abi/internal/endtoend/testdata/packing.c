/* Times MPI_Pack and MPI_Unpack beside the loops that a user would write, and prints each ratio of best times. */
#include "check.h"

enum { N = 1 << 14, SIDE = 64, ROUNDS = 40 };
static double *grid, *flat;
static int places[N], lengths[N];

#define LOOPS(name, nest, cell) \
	static __attribute__((noinline)) void name(int packs) \
	{ \
		__typeof__(cell) *restrict at = (void *)flat; \
		if (packs) \
			nest *at++ = cell; \
		else \
			nest cell = *at++; \
	}
#define LOOP(i, n) for (long i = 0; i < (n); i++)
static long i, j; /* only for __typeof__ */
LOOPS(doubles, LOOP(i, N), grid[2 * i])
LOOPS(floats, LOOP(i, N), ((float *)grid)[3 * i])
LOOPS(column, LOOP(i, N), grid[17 * i])
LOOPS(triples, LOOP(i, N) LOOP(j, 3), grid[8 * i + j])
LOOPS(rows, LOOP(i, N / 16) LOOP(j, 16), grid[40 * i + j])
LOOPS(face, LOOP(i, SIDE) LOOP(j, SIDE), grid[(i * (SIDE + 2) + j) * (SIDE + 2)])
LOOPS(scattered, LOOP(i, N), grid[places[i]])
LOOPS(ragged, LOOP(i, N) LOOP(j, lengths[i]), grid[places[i] + j])

static void race(const char *name, MPI_Datatype type, void (*by_hand)(int))
{
	int bytes;

	MPI_Type_commit(&type);
	MPI_Type_size(type, &bytes);
	char *want = malloc(bytes);
	by_hand(1);
	memcpy(want, flat, bytes);
	for (int packs = 1; packs >= 0; packs--) {
		double best[2] = {1, 1};
		for (int turn = 0; turn < 2 * ROUNDS; turn++) {
			int position = 0;
			double began = MPI_Wtime();
			if (turn % 2)
				by_hand(packs);
			else if (packs)
				MPI_Pack(grid, 1, type, flat, bytes, &position, WORLD);
			else
				MPI_Unpack(flat, bytes, &position, grid, 1, type, WORLD);
			double took = MPI_Wtime() - began;
			best[turn % 2] = took < best[turn % 2] ? took : best[turn % 2];
			CHECK(turn > 0 || memcmp(want, flat, bytes) == 0);
		}
		printf("%s-%s %f\n", name, packs ? "pack" : "unpack", best[0] / best[1]);
	}
	free(want);
}

int main(void)
{
	MPI_Datatype type;

	start();
	grid = malloc(32 * N * sizeof *grid), flat = malloc(8 * N * sizeof *flat);
	LOOP(i, 32 * N) grid[i] = i;
	LOOP(i, N) places[i] = 6 * i + rand() % 2, lengths[i] = 1 + rand() % 4;
	MPI_Type_vector(N, 1, 2, MPI_DOUBLE, &type), race("doubles", type, doubles);
	MPI_Type_vector(N, 1, 3, MPI_FLOAT, &type), race("floats", type, floats);
	MPI_Type_vector(N, 1, 17, MPI_DOUBLE, &type), race("column", type, column);
	MPI_Type_vector(N, 3, 8, MPI_DOUBLE, &type), race("triples", type, triples);
	MPI_Type_vector(N / 16, 16, 40, MPI_DOUBLE, &type), race("rows", type, rows);
	MPI_Type_create_subarray(3, (int[]){SIDE + 2, SIDE + 2, SIDE + 2}, (int[]){SIDE, SIDE, 1}, (int[]){0, 0, 0}, MPI_ORDER_C, MPI_DOUBLE, &type);
	race("face", type, face);
	MPI_Type_create_indexed_block(N, 1, places, MPI_DOUBLE, &type), race("scattered", type, scattered);
	MPI_Type_indexed(N, lengths, places, MPI_DOUBLE, &type), race("ragged", type, ragged);
	return MPI_Finalize();
}
