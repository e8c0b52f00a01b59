#include "textflag.h"

TEXT ·callABI0(SB), NOSPLIT, $0-48
	MOVD routine+0(FP), R4
	MOVD a+8(FP), R0
	MOVD b+16(FP), R1
	MOVD c+24(FP), R2
	MOVD d+32(FP), R3
	CALL (R4)
	MOVD R0, ret+40(FP)
	RET
