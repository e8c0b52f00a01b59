/* The calls that describe the library and the machine. A program may make them before MPI_Init and then fork, so
 * they do not load the core. */
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "local_calls.h"
#include "version.h"

#if defined(MPI_ABI_VERSION)
#define INTERFACE "the standard ABI"
#elif defined(OPEN_MPI)
#define INTERFACE "the binary interface of libmpi.so.40" /* a program that found "Open MPI" here might use its internals */
#else
#define INTERFACE "MPICH's binary interface"
#endif

int front_get_library_version(char *version, int *length)
{
	snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s, with %s", VERSION, INTERFACE);
	*length = strlen(version);
	return MPI_SUCCESS;
}

int front_get_processor_name(char *name, int *length)
{
	struct utsname host;

	uname(&host);
	snprintf(name, MPI_MAX_PROCESSOR_NAME, "%s", host.nodename);
	*length = strlen(name);
	return MPI_SUCCESS;
}

/* A library without the standard ABI reports -1. */
int front_abi_get_version(int *major, int *minor)
{
#ifdef MPI_ABI_VERSION
	*major = MPI_ABI_VERSION, *minor = MPI_ABI_SUBVERSION;
#else
	*major = *minor = -1;
#endif
	return MPI_SUCCESS;
}
