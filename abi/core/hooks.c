/* The linker's --wrap, in main.go, sends the Go runtime's calls of these functions here. */
#include "hooks.h"

struct hooks tutti_hooks;

#pragma GCC visibility push(hidden)

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return tutti_hooks.mmap(address, size, protection, flags, fd, offset);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)
{
	return tutti_hooks.pthread_create(thread, attributes, run, argument);
}

void __wrap_free(void *memory)
{
	tutti_hooks.free(memory);
}
