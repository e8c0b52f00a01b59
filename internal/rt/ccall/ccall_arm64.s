#include "go_asm.h"
#include "textflag.h"

#define ARG(i) (frame_args+8*i)(R9)

// invoke is a C function void(frame *). It always passes all 16 arguments, the last eight on the stack.
TEXT invoke<>(SB), NOSPLIT|NOFRAME, $0
	MOVD R0, R9
	SUB  $80, RSP
	STP  (R9, R30), 64(RSP)
	LDP  ARG(14), (R0, R1)
	STP  (R0, R1), 48(RSP)
	LDP  ARG(12), (R0, R1)
	STP  (R0, R1), 32(RSP)
	LDP  ARG(10), (R0, R1)
	STP  (R0, R1), 16(RSP)
	LDP  ARG(8), (R0, R1)
	STP  (R0, R1), 0(RSP)
	LDP  ARG(6), (R6, R7)
	LDP  ARG(4), (R4, R5)
	LDP  ARG(2), (R2, R3)
	LDP  ARG(0), (R0, R1)
	MOVD frame_function(R9), R10
	CALL (R10)
	LDP  64(RSP), (R9, R30)
	ADD  $80, RSP
	MOVD R0, frame_result(R9)
	RET

DATA ·invokeCode+0(SB)/8, $invoke<>(SB)
GLOBL ·invokeCode(SB), NOPTR, $8
