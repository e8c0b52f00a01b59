/* A stand-in for NVIDIA's driver, for tests on a machine without a GPU. Build all of this folder as libcuda.so.1.
 * It is stricter than the real one, so that a mistake shows every time:
 *
 *   - The host faults on a device address, and a freed address is the first to be used again.
 *   - A copy must stay within one allocation, and registered host memory has another address for kernels.
 *   - Work on a stream is done only when something waits for it, so it reads its source late too.
 *   - Kernels are interpreted from their PTX. An access outside an allocation, or one that is not aligned, ends the process.
 *     So does a free of memory that another process maps, the use of a mapping whose owner has destroyed its context, and the use of a destroyed context.
 *
 * With STANDIN_ALL_MANAGED set, all host memory that is not pinned passes for managed, so that any program's buffers take the routes of device memory.
 * With STANDIN_NO_IPC, no handle can be opened. The standin_ functions are for tests. */
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICES = 2 };
enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, INVALID_CONTEXT = 201, ALREADY_MAPPED = 208, INVALID_PTX = 218, INVALID_HANDLE = 400, NOT_FOUND = 500 };

#define DIE(...) (fprintf(stderr, "stand-in driver: " __VA_ARGS__), fputc('\n', stderr), abort())

struct context {
	int device;
	uint64_t id;
	bool destroyed;
};

/* context.c: a call holds the one lock, is counted, and fails if a test has asked for that. */
int begin_call(const char *name);
void end_call(int *unused);
struct context *current_context(void), *first_context(void);
#define CALL                                                                  \
	__attribute__((cleanup(end_call))) int failure = begin_call(__func__); \
	if (failure)                                                          \
	return failure
#define CALL_IN_CONTEXT         \
	CALL;                   \
	if (!current_context()) \
	return INVALID_CONTEXT

/* memory.c: resolve returns where the n bytes at an address really are, or NULL if they are in pageable host memory. */
char *resolve(uintptr_t address, size_t n);
bool leaves_allocation(uintptr_t address, size_t n);
void free_memory_of(struct context *context);

/* stream.c */
void drain_streams(bool blocking_only);
void destroy_streams_of(struct context *context);

/* ptx.c */
struct kernel *parse_kernel(const char *text);
int kernel_parameters(const struct kernel *kernel);
void run_kernel(const struct kernel *kernel, unsigned x, unsigned y, unsigned threads, const uint64_t *parameters);
