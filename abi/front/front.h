/* The front is libmpi.so.12: entry points that fill a frame and hand it to the
 * Go core. It holds no MPI logic, and keeps the Go runtime from disturbing the
 * program around it. libmpi_abi.so.1 is made of these files too, with abi/standard
 * in place of entries.c and symbols.c. */
#ifndef TUTTI_FRONT_H
#define TUTTI_FRONT_H

#pragma GCC visibility push(default)
#include <mpi.h>

/* While libmpifort makes a call, the return address in the Fortran program; else NULL. */
extern __thread __attribute__((tls_model("initial-exec"))) void *tutti_fortran_caller;
#pragma GCC visibility pop

#include "frame.h"
#include "traps.h"

#pragma GCC visibility push(hidden)

extern struct shared shared;
#define NEW_SHARED .rank = -1, .pmi_fd = -1, .last_code = MPI_ERR_LASTCODE, .max_info_key = MPI_MAX_INFO_KEY
extern const uint16_t finalize_function; /* MPI_Finalize's number */

/* Only what every call reads is set here. */
#define FRAME(number, width)     \
	struct frame frame;      \
	frame.function = number; \
	frame.form = width;      \
	frame.code = 0;          \
	frame.pending = 0;       \
	frame.caller = (uintptr_t)(tutti_fortran_caller ?: __builtin_return_address(0))

/* A profiling tool overrides the MPI_ name and calls the PMPI_ one. */
#define TWIN(name) extern __typeof__(P##name) name __attribute__((weak, alias("P" #name)))

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)

/* Makes a call through cgo, then runs the error handler if it failed. The standard
 * ABI's entries do that themselves, once they have converted the results. */
int cross(struct frame *frame);
int handle_error(const struct frame *frame, uintptr_t handler, intptr_t object, int code);

static inline int try_direct(struct frame *frame)
{
	direct_function *direct = LOAD(shared.direct);
	if (__builtin_expect(direct && direct(frame) == 0, 1))
		return MPI_SUCCESS;
	return cross(frame);
}

static inline int try_direct_reduction(struct frame *frame)
{
	direct_function *direct = LOAD(shared.direct);
	if (!direct)
		return cross(frame);
	float_mode mode = mask_traps();
	int unfinished = direct(frame);
	restore_traps(mode);
	return unfinished ? cross(frame) : MPI_SUCCESS;
}

/* load.c: the core's one entry point, once load_core has returned. */
extern void (*enter_core)(struct frame *);
void load_core(void);

/* output.c */
void line_buffer_stdout(void);

/* signals.c */
void start_keeping_signals(void (*start)(void));
void give_signal_stack(void);
void sweep_handlers(void);

/* abort.c: both print "tutti: rank 3 on node07: what: why" and exit. */
_Noreturn void end_job(int status, const char *what, const char *why);
_Noreturn void end_process(int status, const char *what, const char *why);

#pragma GCC visibility pop

#endif
