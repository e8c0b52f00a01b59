/* Output without a flush. */
#include "check.h"
#include <signal.h>

int main(int argc, char **argv)
{
	MPI_Comm parent, children;

	if (strcmp(argv[1], "bytes") == 0) {
		start();
		EACH(i, 1 << 20) putchar(i);
		EACH(i, 1 << 20) putchar('x');
		return MPI_Finalize();
	}
	if (strcmp(argv[1], "early") == 0) {
		puts("last words");
		raise(SIGKILL);
	}
	if (strcmp(argv[1], "own_buffer") == 0)
		setvbuf(stdout, NULL, _IOFBF, 0);
	if (strcmp(argv[1], "in_use") == 0)
		fputs("last ", stdout);
	start();
	MPI_Comm_get_parent(&parent);
	if (strcmp(argv[1], "spawn") == 0 && parent == MPI_COMM_NULL) {
		MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, WORLD, &children, MPI_ERRCODES_IGNORE);
		pause();
	}
	puts(strcmp(argv[1], "in_use") == 0 ? "words" : "last words");
	raise(SIGKILL);
}
