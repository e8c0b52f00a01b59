/* Stops after MPI_Init and after a first barrier, each time until the test unlocks a file.
 * It reports through a file too, so that doing so adds nothing to the network's traffic. */
#include "check.h"
#include <fcntl.h>
#include <sys/file.h>
#include <time.h>

static long cpu_microseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void stop(const char *gate, long report)
{
	int file = open(gate, O_WRONLY | O_APPEND);
	CHECK(dprintf(file, "%ld\n", report) > 0);
	CHECK(flock(file, LOCK_SH) == 0);
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	long before = cpu_microseconds();
	start();
	stop(argv[1], cpu_microseconds() - before);
	MPI_Barrier(WORLD);
	stop(argv[2], status_kib("RssAnon") + status_kib("RssShmem"));
	return finish();
}
