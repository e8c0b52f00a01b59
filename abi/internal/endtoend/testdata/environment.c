/* Starting, ending, and what the library leaves of the process as it found it. */
#include "check.h"
#include <signal.h>
#include <sys/resource.h>

static int core_loaded(void)
{
	char line[4096];
	int found = 0;
	FILE *maps = fopen("/proc/self/maps", "r");
	while (fgets(line, sizeof line, maps))
		found |= strstr(line, "/tutti/core.so") != NULL;
	fclose(maps);
	return found;
}

static void phase(int initialized, int finalized)
{
	int flags[2], version[2];
	MPI_Initialized(&flags[0]);
	MPI_Finalized(&flags[1]);
	INTS(flags, initialized, finalized);
	MPI_Get_version(&version[0], &version[1]);
	INTS(version, MPI_VERSION, MPI_SUBVERSION);
}

int main(int argc, char **argv)
{
	char text[MPI_MAX_LIBRARY_VERSION_STRING], host[256], *memory;
	struct rlimit files;
	struct sigaction action;
	sigset_t mask;
	int n;

	phase(0, 0);
	double before = MPI_Wtime();
	usleep(20000);
	CHECK(MPI_Wtime() - before >= 0.02 && MPI_Wtick() > 0 && MPI_Wtick() < 0.02);
	CHECK(!core_loaded());

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = 500;
	setrlimit(RLIMIT_NOFILE, &files);
	sigemptyset(&mask);
	sigaddset(&mask, SIGCHLD);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	signal(SIGPIPE, SIG_DFL);

	MPI_Get_library_version(text, &n);
	CHECK(strncmp(text, "Tutti", 5) == 0 && n == (int)strlen(text));
	phase(0, 0);
	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &n);
	EQUAL(n, MPI_THREAD_FUNNELED);
	learn_ranks();
	phase(1, 0);
	EQUAL(MPI_Pcontrol(1, "ignored"), MPI_SUCCESS);
	CHECK(core_loaded());
	MPI_Query_thread(&n);
	EQUAL(n, MPI_THREAD_FUNNELED);
	MPI_Is_thread_main(&n);
	EQUAL(n, 1);

	getrlimit(RLIMIT_NOFILE, &files);
	EQUAL(files.rlim_cur, 500);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	CHECK(sigismember(&mask, SIGCHLD) && !sigismember(&mask, SIGTERM));
	sigaction(SIGPIPE, NULL, &action);
	CHECK(action.sa_handler == SIG_DFL);
	CHECK(!getenv("PMI_FD"));
	CHECK(size == 1 || atoi(getenv("PMI_RANK")) == rank);

	MPI_Get_processor_name(text, &n);
	gethostname(host, sizeof host);
	CHECK(strcmp(text, host) == 0 && n == (int)strlen(host));
	MPI_Alloc_mem(1 << 20, MPI_INFO_NULL, &memory);
	memset(memory, rank + 1, 1 << 20);
	MPI_Bcast(memory, 1 << 20, MPI_BYTE, 0, WORLD);
	EQUAL(memory[(1 << 20) - 1], 1);
	MPI_Free_mem(memory);

	finish();
	phase(1, 1);
	return 0;
}
