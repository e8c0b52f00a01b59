/* The cgo route: every call that is neither implemented in C nor made as a direct call, and the callbacks from Go to
 * C. */
#include <errno.h>
#include <signal.h>
#include <unwind.h>

#include "front.h"

__thread void *tutti_fortran_caller;
__thread __attribute__((tls_model("initial-exec"))) enum place place;

static __thread struct {
	bool exiting; /* its thread-specific destructors have begun to run */
	struct frame *frame; /* of the innermost call in progress */
	struct go_stack *stack;
} thread;

static bool forked;
static pthread_key_t exit_key;

struct frame *current_call(void) { return thread.frame; }

/* A forked child has none of the Go runtime's threads, and would hang if it entered the runtime. */
static void after_fork(void)
{
	forked = true;
	shared.direct = NULL;
}

static int call_in_forked_child(struct frame *frame)
{
	/* A child that calls exit runs its parent's atexit functions. */
	if (frame->function == finalize_function || (shared.query && call_direct(frame, shared.query)))
		return MPI_SUCCESS;
	end_process(MPI_ERR_OTHER, "a child made by fork called MPI",
		    "it may only ask local things, such as its parent's rank; for anything else, call exec first");
}

/* A signal has interrupted another MPI call on this thread, so it cannot enter Go. */
static int call_in_signal_handler(struct frame *frame)
{
	/* A handler that has written a checkpoint may call exit, and an atexit function may then call MPI_Finalize. Ending
	 * the job for that would cut short the other ranks' checkpoints. */
	if (frame->function == finalize_function) {
		print_error("MPI_Finalize does nothing", "a signal handler has interrupted another MPI call");
		return MPI_SUCCESS;
	}
	if (shared.query && call_direct(frame, shared.query))
		return MPI_SUCCESS;
	end_job(MPI_ERR_OTHER, "a signal handler called MPI, or jumped out of an MPI call",
		"MPI does not allow that while a call is in progress: set a flag in the handler, and act on it when the call returns");
}

/* A thread's first call moves its goroutine to the thread's second stack. */
static void first_call(void)
{
	struct go_stack *stack = map_go_stack(SIZE_MAX);
	struct frame frame = {.function = FIRST_CALL, .args = {(int64_t)&shared, (int64_t)stack->low, (int64_t)stack}};
	stack_t signal_stack;

	sigaltstack(NULL, &signal_stack);
	enter_core(&frame);
	if (frame.args[2])
		unmap_go_stack((struct go_stack *)frame.args[2]);
	((const void **)stack)[-4] = go_stack_return; /* for debuggers, in the four words that the runtime leaves unused */
	thread.stack = stack;
	/* Go gives a small signal stack to a thread that has none, and the program's handlers would run on it. */
	if (signal_stack.ss_flags & SS_DISABLE)
		sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

/* The runtime's destructor, which runs after this one, hands the thread's goroutine and second stack to other
 * threads. The program's destructors may call MPI before and after that, so from here on each call is a first call. */
static void thread_exits(void *unused)
{
	(void)unused;
	thread.exiting = true;
}

static void load_once(void)
{
	if (pthread_key_create(&exit_key, thread_exits) != 0)
		end_job(MPI_ERR_OTHER, "cannot load the core of the MPI library", "the program has used up the keys of pthread_key_create");
	pthread_atfork(NULL, NULL, after_fork);
	shared.current_frame = current_call;
	shared.call_back = call_back;
	shared.system_return = go_scheduler_return;
	load_core(first_call);
}

/* No signal handler may run until the first call has returned. The runtime's threads keep the mask that they inherit
 * here. */
static void prepare_thread(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	sigset_t all, mask;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	pthread_once(&once, load_once);
	pthread_setspecific(exit_key, &exit_key);
	if (!thread.stack)
		first_call();
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* Bits 26 to 29 of a handle give its kind, except that MPI_FILE_NULL is 0. */
static bool is_file(int handle) { return handle == 0 || (handle >> 26 & 0xf) == 4; }

/* An error handler may throw or longjmp, so it runs here, with no Go frame on the stack. */
int handle_error(const struct frame *frame, uintptr_t handler, intptr_t object, int raised, int code)
{
	/* The handler takes the address of a handle, which is an int or a pointer. Both begin at this address. */
	union {
		intptr_t word;
		MPI_Comm comm;
	} object_arg = {object};

	if (handler == HANDLER_FATAL) {
		char text[MPI_MAX_ERROR_STRING];
		int length, class;
		PMPI_Error_string(raised, text, &length);
		PMPI_Error_class(raised, &class);
		end_job(class, text, NULL);
	}
	int handler_code = raised;
	((MPI_Comm_errhandler_function *)handler)(&object_arg.comm, &handler_code);
	/* As in MPICH, a call on a file returns the code that its handler has changed. */
	return !frame->code ? MPI_SUCCESS : is_file(frame->object) && handler_code != raised ? handler_code : code;
}

static void enter(struct frame *frame)
{
	/* A callback on one of the runtime's own threads may call MPI too. Such a thread needs no second stack. */
	if (!thread.stack) {
		enter_core(frame);
		return;
	}
	void *outer_anchor = thread.stack->anchor;
	place = IN_CGO_CALL;
	call_core(frame, enter_core, &thread.stack->anchor);
	place = IN_PROGRAM;
	thread.stack->anchor = outer_anchor;
}

int call_through_cgo(struct frame *frame)
{
	int saved_errno = errno;

	frame->code = MPI_SUCCESS; /* a direct call may have marked it */
	if (forked)
		return call_in_forked_child(frame);
	if (place != IN_PROGRAM)
		return call_in_signal_handler(frame);
	if (frame->function == finalize_function && postpone_finalize(frame))
		return MPI_SUCCESS;
	float_mode mode = mask_traps();
	if (thread.exiting && !thread.frame)
		thread.stack = NULL;
	if (!thread.stack && !on_runtime_thread())
		prepare_thread();
	if (must_look_for_gpu_driver())
		look_for_gpu_driver();
	tutti_fortran_caller = NULL; /* the calls that a callback makes have their own caller */
	frame->handler = HANDLER_RETURN;
	struct frame *outer = thread.frame;
	thread.frame = frame;
	enter(frame);
	thread.frame = outer;
	restore_traps(mode);
	errno = saved_errno;

	if (frame->handler != HANDLER_RETURN && !shared.adapt)
		return handle_error(frame, frame->handler, frame->object, frame->raised, frame->code);
	return frame->code;
}

/* An exception would pass from the callback to the caller of MPI, and leave Go in the middle of the call. This is
 * run_callback's personality routine, which the unwinder calls as soon as an exception reaches that frame. */
__attribute__((used, visibility("hidden"))) _Unwind_Reason_Code refuse_to_unwind(void)
{
	end_job(MPI_ERR_OTHER, "a callback threw an exception, or ended its thread", "of the functions that MPI calls, only error handlers may");
}

__attribute__((noinline)) static void run_callback(struct callback *callback)
{
	typedef uintptr_t word, function(word, word, word, word, word, word, word, word, word, word, word, word, word, word, word, word);
	const word *a = callback->args;

	__asm__(".cfi_personality 0x1b, refuse_to_unwind"); /* 0x1b: the address is relative, in 32 bits */
	callback->result = ((function *)callback->function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7],
							    a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15]);
}

void call_back(struct callback *callback)
{
	enum place from = place;

	place = IN_PROGRAM;
	if (from == IN_CGO_CALL)
		call_from_anchor(callback, run_callback, thread.stack->anchor);
	else
		run_callback(callback);
	place = from;
}
