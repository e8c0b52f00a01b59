/* Zooms in on the Mandelbrot set, and is slower than it need be: docs/profiling.md finds out why.
 * With any argument it deals the rows out in turn, rather than in bands. */
#include <mpi.h>
#include <stdio.h>

enum { SIDE = 480, FRAMES = 30, DEPTH = 500 };

static int depth_at(double x, double y)
{
	int depth = 0;
	for (double a = 0, b = 0; a * a + b * b < 4 && depth < DEPTH; depth++) {
		double next = a * a - b * b + x;
		b = 2 * a * b + y;
		a = next;
	}
	return depth;
}

int main(int argc, char **argv)
{
	static int own[SIDE][SIDE], picture[SIDE][SIDE];
	int rank, size;
	long inside = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	int rows = SIDE / size;
	for (int frame = 0; frame < FRAMES; frame++) {
		double step = (2.0 - 0.02 * frame) / SIDE;
		inside = 0;
		for (int i = 0; i < rows; i++) {
			int row = argc > 1 ? i * size + rank : rank * rows + i;
			for (int column = 0; column < SIDE; column++) {
				own[i][column] = depth_at(column * step - 1.2, row * step);
				inside += own[i][column] == DEPTH;
			}
		}
		MPI_Allreduce(MPI_IN_PLACE, &inside, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
		if (rank > 0)
			MPI_Send(own, rows * SIDE, MPI_INT, 0, frame, MPI_COMM_WORLD);
		for (int from = 1; rank == 0 && from < size; from++)
			MPI_Recv(picture[from * rows], rows * SIDE, MPI_INT, from, frame, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	if (rank == 0)
		printf("%ld points of the last frame are inside\n", inside);
	return MPI_Finalize();
}
