#include "go_asm.h"
#include "textflag.h"

// Both routines move the stack pointer only by constants, with ADJSP and PUSHQ. The assembler
// derives their unwind rules from that, so a debugger finds its way from the callee to the callers.

#define ARG(i) (frame_args+8*i)(R10)

// invoke is a C function void(frame *). It always passes all 16 arguments.
TEXT invoke<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ  DI, R10
	PUSHQ R10 // with the ten arguments, this aligns the stack to 16 bytes again
	PUSHQ ARG(15)
	PUSHQ ARG(14)
	PUSHQ ARG(13)
	PUSHQ ARG(12)
	PUSHQ ARG(11)
	PUSHQ ARG(10)
	PUSHQ ARG(9)
	PUSHQ ARG(8)
	PUSHQ ARG(7)
	PUSHQ ARG(6)
	MOVQ  ARG(5), R9
	MOVQ  ARG(4), R8
	MOVQ  ARG(3), CX
	MOVQ  ARG(2), DX
	MOVQ  ARG(1), SI
	MOVQ  ARG(0), DI
	MOVQ  frame_function(R10), R11
	XORL  AX, AX // tells a variadic function that no vector register holds an argument
	CALL  R11
	ADJSP $-80
	POPQ  R10
	MOVQ  AX, frame_result(R10)
	RET

DATA ·invokeCode+0(SB)/8, $invoke<>(SB)
GLOBL ·invokeCode(SB), NOPTR, $8

// bridge is a func(frame uintptr) bool in Go's register convention. A direct call is recognised by
// the stack limit at 16(R14), which is zero there and never in a real goroutine.
// C preserves R14 and BP. Go expects no other register to be preserved, except the zero in X15.
TEXT bridge<>(SB), NOSPLIT|NOFRAME, $0
	CMPQ 16(R14), $0
	JNE  goroutine
	MOVQ AX, DI
	TESTQ DI, DI
	JEQ   done
	MOVQ  frame_invoke(DI), R11

	// Go aligns its stack to 8 bytes, and C to 16.
	TESTQ $8, SP
	JNE   misaligned
	CALL  R11
	JMP   done

misaligned:
	ADJSP $8
	CALL  R11
	ADJSP $-8

done:
	XORPS X15, X15
	MOVL  $1, AX
	RET

goroutine:
	XORL AX, AX
	RET

DATA ·bridgeCode+0(SB)/8, $bridge<>(SB)
GLOBL ·bridgeCode(SB), RODATA, $8
