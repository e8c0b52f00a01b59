/* Opens the MPI library that its argument names, starts it, and prints its version. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	static char version[8192];
	int length;
	void *library = dlopen(argv[argc - 1], RTLD_NOW);

	if (!library)
		return fprintf(stderr, "%s\n", dlerror());
	int (*init)(int *, char ***) = dlsym(library, "MPI_Init"), (*finalize)(void) = dlsym(library, "MPI_Finalize");
	int (*get_version)(char *, int *) = dlsym(library, "MPI_Get_library_version");
	return init(NULL, NULL) || get_version(version, &length) || puts(version) < 0 || finalize();
}
