/* The cgo route: every call that is not answered in C or made directly. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

#include "front.h"

__thread void *tutti_fortran_caller;

static bool forked;
static __thread struct frame *crossing;

static int get_crossing(struct frame **to)
{
	*to = crossing;
	return 0;
}

/* A child has none of the Go runtime's threads, and would hang in it. */
static void after_fork(void)
{
	forked = true;
	shared.direct = NULL;
}

static void load_once(void)
{
	pthread_atfork(NULL, NULL, after_fork);
	shared.crossing = get_crossing;
	load_core();
}

static void prepare_thread(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct frame greeting = {.function = GREET, .args = {(int64_t)&shared}};
	sigset_t mask;

	give_signal_stack();
	/* Go unblocks some signals on a thread that it meets for the first time. */
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	pthread_once(&once, load_once);
	enter_core(&greeting);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* See handle.FileKind. */
static bool is_file(int handle) { return handle == 0 || (handle >> 26 & 0xf) == 4; }

/* A handler may throw or longjmp, so it runs with no Go frame on the stack. */
int handle_error(const struct frame *frame, uintptr_t handler, intptr_t object, int code)
{
	/* The handler takes the address of an int or of a pointer, which both begin here. */
	union {
		intptr_t word;
		MPI_Comm comm;
	} given = {object};

	if (handler == HANDLER_FATAL) {
		char text[MPI_MAX_ERROR_STRING];
		int length, class;
		PMPI_Error_string(code, text, &length);
		PMPI_Error_class(code, &class);
		end_job(class, text, NULL);
	}
	int left = code;
	((MPI_Comm_errhandler_function *)handler)(&given.comm, &left);
	/* As in MPICH, a call on a file returns the code that its handler leaves. */
	return !frame->code ? MPI_SUCCESS : is_file(frame->object) ? left : code;
}

int cross(struct frame *frame)
{
	static __thread bool prepared;
	int saved_errno = errno;

	if (forked) {
		/* A child that calls exit runs its parent's atexit functions. */
		if (frame->function == finalize_function)
			return MPI_SUCCESS;
		end_process(MPI_ERR_OTHER, "a child made by fork called MPI",
			    "only the process that started MPI may use it; call exec first");
	}
	float_mode mode = mask_traps();
	if (!prepared) {
		prepare_thread();
		prepared = true;
	}
	sweep_handlers();
	tutti_fortran_caller = NULL; /* a callback's calls are its own */
	frame->handler = HANDLER_RETURN;
	struct frame *outer = crossing;
	crossing = frame;
	enter_core(frame);
	crossing = outer;
	restore_traps(mode);
	errno = saved_errno;

	if (frame->handler != HANDLER_RETURN && !shared.adapt)
		return handle_error(frame, frame->handler, frame->object, frame->raised);
	return frame->code;
}
