/* The little that the swap module needs of a C library. It cannot link one: the loader would give it a second copy,
 * which slows every start and hides the program's malloc from valgrind. */
#ifndef TUTTI_NOLIBC_H
#define TUTTI_NOLIBC_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

static inline long system_call(long number, long a, long b, long c, long d)
{
#if defined(__x86_64__)
	register long fourth __asm__("r10") = d;
	__asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(fourth) : "rcx", "r11", "memory");
	return number;
#else
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c, x3 __asm__("x3") = d;
	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
	return x0;
#endif
}

static inline size_t length_of(const char *text)
{
	size_t n = 0;
	while (text[n])
		n++;
	return n;
}

/* Returns what follows the prefix, or NULL if text does not begin with it. */
static inline const char *after(const char *text, const char *prefix)
{
	while (*prefix)
		if (*text++ != *prefix++)
			return NULL;
	return text;
}

/* Copies text with its terminator, and returns the address of the new terminator. */
static inline char *append(char *to, const char *text)
{
	while ((*to = *text++))
		to++;
	return to;
}

#pragma GCC visibility push(hidden)

/* swap.c */
extern char **arguments, **environment;
const char *variable(const char *name_and_equals);

/* elf.c */
size_t tls_size(const char *path);
void read_soname(const char *path, char *name, size_t size);

/* tls.c */
void reserve_static_tls(const char *library);

#pragma GCC visibility pop

#endif
