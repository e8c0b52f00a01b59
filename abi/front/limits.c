/* Ending the job with a message that names the resource limit which keeps the library from running. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "front.h"

size_t soft_limit(int resource)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

bool memory_is_limited(void)
{
	return soft_limit(RLIMIT_AS) != RLIM_INFINITY || soft_limit(RLIMIT_DATA) != RLIM_INFINITY;
}

void end_for_lack_of_memory(const char *what)
{
	size_t space = soft_limit(RLIMIT_AS), data = soft_limit(RLIMIT_DATA);
	char why[128] = "out of memory";

	if (memory_is_limited())
		snprintf(why, sizeof why, "the process has reached its limit: raise ulimit -%c, which is %zu",
			 space <= data ? 'v' : 'd', (space <= data ? space : data) >> 10);
	end_job(MPI_ERR_NO_MEM, what, why);
}

/* The C library gives the same error for a lack of memory as for a limit on threads. */
void end_for_lack_of_threads(size_t stack_bytes)
{
	static const char what[] = "cannot start a thread of the MPI library";
	char why[160] = "the system refuses: raise the pids.max of the job's control group";

	if (stack_bytes && mmap(NULL, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
		end_for_lack_of_memory(what);
	if (soft_limit(RLIMIT_NPROC) != RLIM_INFINITY)
		snprintf(why, sizeof why, "the system refuses: raise ulimit -u, which is %zu and counts threads, or the pids.max of the job's control group",
			 soft_limit(RLIMIT_NPROC));
	end_job(MPI_ERR_OTHER, what, why);
}
