/* Ranks that wait for a file, or in its collectives. The arguments are the case and a file. */
#include "files.h"

static int data[1 << 16];

/* Has a child keep the file locked for longer than it takes to find a hang. */
static void hold_up(const char *name)
{
	int fd = open(name, O_WRONLY);
	EQUAL(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}), 0);
	if (fork() == 0)
		_exit(sleep(4));
	close(fd);
}

int main(int argc, char **argv)
{
	int background = strstr(argv[1], "background") != NULL, slow = strstr(argv[1], "slow") != NULL;
	MPI_Request request;
	MPI_File f;

	start();
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
	MPI_File_open(WORLD, argv[2], MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &f);
	if (slow && rank == 0)
		hold_up(argv[2]);
	MPI_File_set_atomicity(f, 1);
	if (!slow && rank == 0)
		MPI_Barrier(WORLD);
	if (background) {
		MPI_File_iwrite_all(f, data, sizeof data, MPI_BYTE, &request); // @start
		MPI_Wait(&request, IGNORE); // @wait
	} else {
		MPI_File_write_all(f, data, sizeof data, MPI_BYTE, IGNORE); // @write
	}
	MPI_File_close(&f);
	return finish();
}
