/* An LD_AUDIT module, which mpirun gives to programs that were built for MPICH or its
 * relatives. Wherever the loader looks for their MPI library, it finds Tutti's, whatever
 * the program's run path says. See rtld-audit(7). */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const swaps[][2] = {
	{"libmpi.so.12", "libmpi.so.12"},
	{"libmpifort.so.12", "libmpifort.so.12"},
	{"libmpicxx.so.12", "libmpicxx.so.12"},
	{"libmpi_abi.so.1", "libmpi_abi.so.1"}, /* the standard ABI, whoever's it was */
	/* Debian's names */
	{"libmpich.so.12", "libmpi.so.12"},
	{"libmpichfort.so.12", "libmpifort.so.12"},
	{"libmpichcxx.so.12", "libmpicxx.so.12"},
	/* conda-forge's MVAPICH */
	{"libmpi.so.0", "libmpi.so.12"},
	{"libmpifort.so.0", "libmpifort.so.12"},
	{"libmpicxx.so.0", "libmpicxx.so.12"},
};

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
	enum { SWAPS = sizeof swaps / sizeof *swaps };
	static char paths[SWAPS][PATH_MAX];
	Dl_info self;

	for (int i = 0; i < SWAPS && flag == LA_SER_ORIG; i++) {
		if (strcmp(last_part(name), swaps[i][0]) == 0 && dladdr(swaps, &self)) {
			/* This module is PREFIX/lib/tutti/swap.so. */
			int folder = strlen(self.dli_fname) - strlen("tutti/swap.so");
			snprintf(paths[i], PATH_MAX, "%.*s%s", folder, self.dli_fname, swaps[i][1]);
			return paths[i];
		}
	}
	return (char *)name;
}

/* Open MPI would make each rank a world of one. The launcher sees only the programs that it starts itself. */
unsigned la_objopen(struct link_map *map, Lmid_t space, uintptr_t *cookie)
{
	if (strncmp(last_part(map->l_name), "libmpi.so.40", strlen("libmpi.so.40")) == 0) {
		dprintf(STDERR_FILENO, "tutti: the program loads Open MPI (%s), whose binary interface is not Tutti's: "
				       "rebuild it with Tutti's mpicc or mpifort, or use a build for MPICH\n", map->l_name);
		_exit(126);
	}
	return 0;
}
