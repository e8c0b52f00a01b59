#include "textflag.h"

TEXT ·current(SB), NOSPLIT|NOFRAME, $0-8
	MOVD g, ret+0(FP)
	RET

// A function saves its caller's frame pointer just below its own frame.
TEXT ·stackPointer(SB), NOSPLIT|NOFRAME, $0-8
	SUB  $8, RSP, R0
	MOVD R0, ret+0(FP)
	RET

TEXT ·shiftStack(SB), NOSPLIT|NOFRAME, $0-8
	MOVD by+0(FP), R0
	ADD  R29, R0, R1
	MOVD R1, R29
	MOVD RSP, R1
	ADD  R0, R1
	MOVD R1, RSP
	RET
