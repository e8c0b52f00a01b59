/* Room for the libraries' thread-local data.
 *
 * With an audit module, the loader sizes each thread's static TLS block before it has read
 * the program's libraries. Those that need to be in it, such as jemalloc and ThreadSanitizer,
 * must then fit in a small reserve (glibc bug 31991). If they might not, the process starts
 * again with a larger reserve. None of the program's code has run by then. */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>

#include "../front/valgrind.h"
#include "nolibc.h"

#define TUNABLES "GLIBC_TUNABLES="
#define RESERVE "glibc.rtld.optional_static_tls="

enum {
	DEFAULT_RESERVE = 512,
	SPARE_BYTES = 512, /* glibc reserves over twice as much beyond what the tunable says */
};

/* Returns the reserve that is in effect. If the tunable is set twice, the last counts. */
static size_t current_reserve(void)
{
	size_t reserve = DEFAULT_RESERVE;

	for (const char *at = variable(TUNABLES); at && *at; at++) {
		const char *digit = after(at, RESERVE);
		if (digit)
			for (reserve = 0; *digit >= '0' && *digit <= '9'; digit++)
				reserve = 10 * reserve + (*digit - '0');
	}
	return reserve;
}

static char *append_number(char *to, size_t n)
{
	if (n >= 10)
		to = append_number(to, n / 10);
	return append(to, (char[]){'0' + n % 10, '\0'});
}

static void reexec_with_reserve(size_t reserve)
{
	const char *given = variable(TUNABLES) ?: "";
	char tunables[sizeof TUNABLES ":" RESERVE + length_of(given) + 20];
	append_number(append(append(append(append(tunables, TUNABLES), given), *given ? ":" : ""), RESERVE), reserve);

	size_t count = 0, kept = 0;
	while (environment[count])
		count++;
	char *changed[count + 2];
	for (size_t i = 0; i < count; i++)
		if (!after(environment[i], TUNABLES))
			changed[kept++] = environment[i];
	changed[kept++] = tunables;
	changed[kept] = NULL;

	/* The exec uses the program's own path, so that the process keeps its name. */
	static char program[PATH_MAX];
	if (system_call(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)program, sizeof program - 1) > 0)
		system_call(SYS_execve, (long)program, (long)arguments, (long)changed, 0);
}

/* A program that is run as "ld.so PROGRAM" has lost its first arguments. The kernel has then loaded no interpreter. */
static bool started_by_kernel(void)
{
	char **end = environment;

	while (*end)
		end++;
	for (const Elf64_auxv_t *entry = (const void *)(end + 1); entry->a_type != AT_NULL; entry++)
		if (entry->a_type == AT_BASE)
			return entry->a_un.a_val != 0;
	return false;
}

void reserve_static_tls(const char *library)
{
	static size_t needed;

	needed += tls_size(library);
	/* Valgrind would not follow the exec. */
	if (needed > current_reserve() + SPARE_BYTES && started_by_kernel() && !client_request(RUNNING_ON_VALGRIND, 0, 0, 0))
		reexec_with_reserve(needed + DEFAULT_RESERVE);
}
