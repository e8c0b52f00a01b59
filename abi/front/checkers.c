/* Support for memory checkers. AddressSanitizer cannot see what Go code reads and writes, and an access that
 * memcheck does see may happen in a later call, or in another rank. So under either, the core declares the program's
 * memory that each call is given, and these functions have the checker test it. */
#include <limits.h>
#include <stdio.h>

#include "front.h"
#include "valgrind.h"

/* These are null unless the program has AddressSanitizer. */
__attribute__((weak)) void *__asan_region_is_poisoned(const void *start, size_t size);
__attribute__((weak)) void __asan_report_error(void *pc, void *bp, void *sp, void *address, int written, size_t size);

static int asan_addressable(const void *start, size_t size)
{
	return !__asan_region_is_poisoned(start, size);
}

static void asan_check(const void *start, size_t size, int written, uintptr_t caller)
{
	void *bad = __asan_region_is_poisoned(start, size), *frame = __builtin_frame_address(0);

	if (bad)
		__asan_report_error((void *)(caller ?: current_call()->caller), frame, frame, bad, written, size);
}

static int memcheck_addressable(const void *start, size_t size)
{
	client_request(CHANGE_ERROR_DISABLEMENT, 1, 0, 0);
	uintptr_t bad = client_request(CHECK_MEM_IS_ADDRESSABLE, (uintptr_t)start, size, 0);
	client_request(CHANGE_ERROR_DISABLEMENT, -1, 0, 0);
	return !bad;
}

/* Programs may send padding, and other bytes that they have never set. So only the addresses are checked. */
static void memcheck_check(const void *start, size_t size, int written, uintptr_t caller)
{
	(void)caller;
	client_request(CHECK_MEM_IS_ADDRESSABLE, (uintptr_t)start, size, 0);
	/* Memcheck would not see another rank write there. */
	if (written)
		client_request(MAKE_MEM_DEFINED_IF_ADDRESSABLE, (uintptr_t)start, size, 0);
}

void find_memory_checker(const char *libraries)
{
	if (__asan_region_is_poisoned && __asan_report_error) {
		shared.addressable = asan_addressable;
		shared.check_access = asan_check;
	} else if (under_memcheck()) {
		shared.addressable = memcheck_addressable;
		shared.check_access = memcheck_check;
		char option[PATH_MAX + 64];
		snprintf(option, sizeof option, "--suppressions=%s/tutti/valgrind.supp", libraries);
		client_request(CHANGE_OPTION, (uintptr_t)option, 0, 0);
	}
}

/* Goroutines' stacks are in Go's heap, which later reuses their memory. Memcheck would report that as an access
 * below a stack pointer, so it is told to ignore the heap. */
void register_go_heap(char *start, size_t size)
{
	enum { MAX_RANGE_BYTES = 64 << 20 }; /* valgrind's limit; it would merge two ranges that touch */

	client_request(STACK_REGISTER, (uintptr_t)start, (uintptr_t)start + size, 0);
	for (size_t done = 0; done < size && shared.check_access == memcheck_check; done += MAX_RANGE_BYTES) {
		char option[64];
		snprintf(option, sizeof option, "--ignore-ranges=%p-%p", start + done, start + done + MAX_RANGE_BYTES - 2);
		client_request(CHANGE_OPTION, (uintptr_t)option, 0, 0);
	}
}
