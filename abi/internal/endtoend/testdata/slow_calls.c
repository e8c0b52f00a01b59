/* Counts what a thread must not do in steady state: cross cgo, or call the C library's allocator. It is linked into a
 * program, whose definitions take the place of the C library's, so Tutti itself counts nothing. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

static __thread long count;

long slow_calls(void) { return count; }

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t), *__libc_memalign(size_t, size_t);

void *malloc(size_t size) { return count++, __libc_malloc(size); }
void *calloc(size_t n, size_t size) { return count++, __libc_calloc(n, size); }
void *realloc(void *old, size_t size) { return count++, __libc_realloc(old, size); }

int posix_memalign(void **memory, size_t alignment, size_t size)
{
	count++;
	*memory = __libc_memalign(alignment, size);
	return *memory ? 0 : ENOMEM;
}

static void (*enter_core)(void *);

static void cross(void *frame)
{
	count++;
	enter_core(frame);
}

/* The front finds the core's one entry point by name. */
void *dlsym(void *library, const char *name)
{
	void *(*own)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
	void *found = own(library, name);
	if (strcmp(name, "tutti_enter") != 0)
		return found;
	enter_core = found;
	return cross;
}
