/* The front's functions that the core's C code calls. The front fills these in before it starts the runtime. */
#ifndef TUTTI_HOOKS_H
#define TUTTI_HOOKS_H

#include <pthread.h>
#include <stdint.h>
#include <sys/types.h>

/* A call from Go to C. Package ccall has the same layout in Go. */
struct callback {
	uintptr_t function, args[16], result;
};

struct hooks {
	void (*call_back)(struct callback *);
	/* The Go runtime calls these in place of the C library's. */
	void *(*mmap)(void *, size_t, int, int, int, off_t);
	int (*pthread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
	void (*free)(void *);
};

extern struct hooks tutti_hooks;

#endif
