/* An LD_AUDIT module, which mpirun gives to programs that were built for another
 * MPI. Wherever the loader looks for their MPI library, it finds Tutti's, whatever
 * the program's run path says. See rtld-audit(7). */
#include <limits.h>
#include <link.h>
#include <unistd.h>

#include "../front/valgrind.h"
#include "nolibc.h"

static const char *const swaps[][2] = {
	{"libmpi.so.12", "libmpi.so.12"},
	{"libmpifort.so.12", "libmpifort.so.12"},
	{"libmpicxx.so.12", "libmpicxx.so.12"},
	{"libmpi_abi.so.1", "libmpi_abi.so.1"}, /* the standard ABI, from any implementation */
	/* Debian's names */
	{"libmpich.so.12", "libmpi.so.12"},
	{"libmpichfort.so.12", "libmpifort.so.12"},
	{"libmpichcxx.so.12", "libmpicxx.so.12"},
	/* conda-forge's MVAPICH */
	{"libmpi.so.0", "libmpi.so.12"},
	{"libmpifort.so.0", "libmpifort.so.12"},
	{"libmpicxx.so.0", "libmpicxx.so.12"},
	/* Open MPI */
	{"libmpi.so.40", "tutti/libmpi.so.40"},
	{"libmpi_cxx.so.40", "tutti/libmpi_cxx.so.40"},
	{"libmpi_mpifh.so.40", "tutti/libmpi_mpifh.so.40"},
	{"libmpi_usempi_ignore_tkr.so.40", "tutti/libmpi_mpifh.so.40"},
	{"libmpi_usempif08.so.40", "tutti/libmpi_mpifh.so.40"},
	/* Debian's further names for those */
	{"libmpi_mpifh-gfortran.so.40", "tutti/libmpi_mpifh.so.40"},
	{"libmpi_usempi_ignore_tkr-gfortran.so.40", "tutti/libmpi_mpifh.so.40"},
	{"libmpi_usempif08-gfortran.so.40", "tutti/libmpi_mpifh.so.40"},
};

char **arguments, **environment;

static char libraries[PATH_MAX]; /* Tutti's lib folder, with a final slash */
static bool started;             /* the loader has loaded all that the program was linked with */

const char *variable(const char *name_and_equals)
{
	for (char **entry = environment; *entry; entry++)
		if (after(*entry, name_and_equals))
			return after(*entry, name_and_equals);
	return NULL;
}

/* LD_AUDIT lists this module as PREFIX/lib/tutti/swap.so, among others that colons separate. */
static void find_libraries(void)
{
	size_t length = 0;

	for (const char *at = variable("LD_AUDIT="); at && *at && length < sizeof libraries - 1; at++) {
		const char *rest = after(at, "tutti/swap.so");
		if (rest && (*rest == ':' || !*rest))
			break;
		libraries[length] = *at;
		length = *at == ':' ? 0 : length + 1;
	}
	libraries[length] = '\0';
}

__attribute__((constructor)) static void set_up(int argc, char **argv, char **envp)
{
	static char option[sizeof libraries + 64];

	arguments = argv;
	environment = envp;
	find_libraries();
	if (under_memcheck()) {
		append(append(append(option, "--suppressions="), libraries), "tutti/valgrind.supp");
		client_request(CHANGE_OPTION, (uintptr_t)option, 0, 0);
	}
}

/* Not LAV_CURRENT: that is 1 in the headers that packages are built with, and a newer loader for arm64 takes only 2. */
unsigned la_version(unsigned version) { return version < 2 ? version : 2; }

static const char *last_part(const char *path)
{
	for (const char *at = path; *at; at++)
		if (*at == '/')
			path = at + 1;
	return path;
}

/* Returns Tutti's library for a soname, which may have further numbers, or NULL. */
static const char *replacement(const char *name)
{
	for (size_t i = 0; i < sizeof swaps / sizeof *swaps; i++) {
		const char *rest = after(name, swaps[i][0]);
		if (rest && (!*rest || *rest == '.'))
			return swaps[i][1];
	}
	return NULL;
}

/* The loader calls this with the name that the program gives, and if that has no slash, with each path that it tries. */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
	static char path[sizeof libraries + NAME_MAX]; /* the loader is done with it by its next call */
	const char *file = last_part(name), *ours = replacement(file);

	/* Every MPI has a libmpi.so. The soname in the file tells which interface is meant. */
	if (!ours && file != name && after(file, "libmpi")) {
		char soname[NAME_MAX];
		read_soname(name, soname, sizeof soname);
		ours = replacement(soname);
	}
	if (!ours)
		return (char *)name;
	/* In a search, the loader records the path that it tried, and a front would look for the core there.
	 * So the loader gets an empty library, which needs the one that is meant. */
	append(append(append(path, libraries), flag == LA_SER_ORIG ? "" : "tutti/via/"), ours);
	return path;
}

/* Returns the name that a library gives itself, or "". */
static const char *soname(const struct link_map *map)
{
	uintptr_t strings = 0, offset = 0;

	for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_STRTAB)
			strings = entry->d_un.d_ptr;
		if (entry->d_tag == DT_SONAME)
			offset = entry->d_un.d_val;
	}
	if (strings < map->l_addr) /* the loader does not relocate a read-only dynamic section */
		strings += map->l_addr;
	return offset ? (const char *)strings + offset : "";
}

/* A program can still load Open MPI by a path with $ORIGIN, which only the loader expands. That would make each rank a world of one. */
static void refuse_open_mpi(const char *path)
{
	static char line[PATH_MAX + 256];
	char *end = append(append(line, "tutti: the program loads Open MPI ("), path);

	end = append(end, ") by a name that Tutti does not replace: have it load libmpi.so.40\n");
	system_call(SYS_write, STDERR_FILENO, (long)line, end - line, 0);
	system_call(SYS_exit_group, 126, 0, 0, 0);
}

unsigned la_objopen(struct link_map *map, Lmid_t space, uintptr_t *cookie)
{
	if (after(last_part(map->l_name), "libmpi") && after(soname(map), "libmpi.so.40") && !after(map->l_name, libraries))
		refuse_open_mpi(map->l_name);
	if (!started && space == LM_ID_BASE)
		reserve_static_tls(map->l_name);
	return 0;
}

void la_activity(uintptr_t *cookie, unsigned flag)
{
	started |= flag == LA_ACT_CONSISTENT;
}
