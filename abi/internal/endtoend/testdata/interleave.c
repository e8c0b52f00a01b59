/* Times a collective write and read in which the ranks' blocks take turns in the file.
 * Arguments: the file, the bytes in a block, the MiB in all, and how often. It prints the medians. */
#include "check.h"

enum { WRITE, WHOLE, READ, PARTS, MOST = 64 };

static int by_size(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static double now(void)
{
	MPI_Barrier(WORLD);
	return MPI_Wtime();
}

int main(int argc, char **argv)
{
	start();
	int block = atoi(argv[2]), blocks = ((long)atoi(argv[3]) << 20) / size / block, times = atoi(argv[4]), words = (long)blocks * block / 4;
	int *data = malloc(4L * words), *back = malloc(4L * words);
	double took[PARTS][MOST];
	MPI_Datatype mine;
	MPI_File f;

	CHECK(times <= MOST);
	for (int i = 0; i < words; i++)
		data[i] = i * size + rank, back[i] = -1;
	MPI_Type_vector(blocks, block, block * size, MPI_BYTE, &mine);
	MPI_Type_commit(&mine);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
	for (int i = 0; i < times; i++) {
		double opening = now();
		MPI_File_open(WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY, MPI_INFO_NULL, &f);
		MPI_File_set_view(f, (MPI_Offset)rank * block, MPI_BYTE, mine, "native", MPI_INFO_NULL);
		double began = now();
		MPI_File_write_all(f, data, words, MPI_INT, MPI_STATUS_IGNORE);
		took[WRITE][i] = now() - began;
		MPI_File_close(&f);
		took[WHOLE][i] = now() - opening;

		MPI_File_open(WORLD, argv[1], MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &f);
		MPI_File_set_view(f, (MPI_Offset)rank * block, MPI_BYTE, mine, "native", MPI_INFO_NULL);
		began = now();
		MPI_File_read_all(f, back, words, MPI_INT, MPI_STATUS_IGNORE);
		took[READ][i] = now() - began;
		MPI_File_close(&f);
		CHECK(memcmp(data, back, 4L * words) == 0);
	}
	for (int part = 0; part < PARTS; part++)
		qsort(took[part], times, sizeof(double), by_size);
	if (rank == 0)
		printf("%.1f ms to write, %.1f with open and close, %.1f to read\n", 1e3 * took[WRITE][times / 2], 1e3 * took[WHOLE][times / 2], 1e3 * took[READ][times / 2]);
	MPI_Finalize();
}
