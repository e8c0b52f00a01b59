/* The calls between C and Go, with the unwind rules that take a debugger across them.
 *
 * Go code keeps none of C's registers, and its debug information does not say where it
 * has put them, or which stack it has come from. So each call through cgo first saves the
 * registers, at an address called the anchor, and the rules lead from Go's frames to that. */
#include "front.h"

#if defined(__x86_64__)

__attribute__((aligned(64))) char no_goroutine[512]; /* for call_direct */

/* From the anchor up: a word for alignment, six registers, and the return address. */
__asm__(
	".macro begin name\n"
	"	.text; .p2align 4; .globl \\name; .hidden \\name; .type \\name, @function\n"
	"\\name:	.cfi_startproc\n"
	".endm\n"
	".macro end name\n"
	"	.cfi_endproc; .size \\name, . - \\name\n"
	".endm\n"
	".macro registers_are_saved\n"
	"	.cfi_offset %rbp, -16; .cfi_offset %rbx, -24; .cfi_offset %r12, -32\n"
	"	.cfi_offset %r13, -40; .cfi_offset %r14, -48; .cfi_offset %r15, -56\n"
	".endm\n"
	".macro save_registers\n"
	"	sub $56, %rsp; .cfi_def_cfa_offset 64\n"
	"	mov %rbp, 48(%rsp); mov %rbx, 40(%rsp); mov %r12, 32(%rsp)\n"
	"	mov %r13, 24(%rsp); mov %r14, 16(%rsp); mov %r15, 8(%rsp)\n"
	"	.cfi_remember_state; registers_are_saved\n"
	".endm\n"
	".macro restore_registers\n"
	"	mov 48(%rsp), %rbp; mov 40(%rsp), %rbx; mov 32(%rsp), %r12\n"
	"	mov 24(%rsp), %r13; mov 16(%rsp), %r14; mov 8(%rsp), %r15\n"
	"	.cfi_restore_state; add $56, %rsp; .cfi_def_cfa_offset 8\n"
	".endm\n"

	"begin call_core\n"
	"	save_registers\n"
	"	mov %rsp, (%rdx)\n"
	"	call *%rsi\n"
	"	restore_registers\n"
	"	ret\n"
	"end call_core\n"

	/* While the function runs, this frame claims to be the one at the anchor. */
	"begin call_from_anchor\n"
	"	save_registers\n"
	"	lea 48(%rdx), %rbp; .cfi_def_cfa %rbp, 16\n"
	"	call *%rsi\n"
	"	.cfi_def_cfa %rsp, 64\n"
	"	restore_registers\n"
	"	ret\n"
	"end call_from_anchor\n"

	/* The next two never run: they are return addresses for a debugger to find above Go's outermost frames.
	 *
	 * This one is four words below struct go_stack, which begins with the anchor. The name
	 * is the one that tells gdb that the caller's frame is on another stack. */
	"begin __morestack\n"
	"	.cfi_escape 0x0f, 5, 0x77, 24, 0x06, 0x23, 64\n" /* the frame's address is *(rsp + 24) + 64 */
	"	registers_are_saved\n"
	"	nop\n"
	"	ud2\n"
	"end __morestack\n"

	/* See goruntime.SetSystemReturn. The word after the next is the frame pointer of the runtime's entry from C. */
	"begin go_scheduler\n"
	"	.cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 16\n" /* the frame's address is *(rsp + 8) + 16 */
	"	.cfi_offset %rbp, -16\n"
	"	nop\n"
	"	ud2\n"
	"end go_scheduler\n");

extern const char __morestack[] __attribute__((visibility("hidden"))), go_scheduler[] __attribute__((visibility("hidden")));

/* A debugger looks for the rules of the instruction before a return address. */
const void *const go_stack_return = __morestack + 1, *const go_scheduler_return = go_scheduler + 1;

#else

const void *const go_stack_return = NULL, *const go_scheduler_return = NULL;

void call_core(struct frame *frame, void (*enter)(struct frame *), void **anchor)
{
	(void)anchor;
	enter(frame);
}

void call_from_anchor(struct callback *callback, void (*run)(struct callback *), void *anchor)
{
	(void)anchor;
	run(callback);
}

#endif
