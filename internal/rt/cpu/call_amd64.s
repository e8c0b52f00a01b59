#include "textflag.h"

TEXT ·callABI0(SB), NOSPLIT, $0-48
	MOVQ routine+0(FP), DX
	MOVQ a+8(FP), AX
	MOVQ b+16(FP), BX
	MOVQ c+24(FP), CX
	MOVQ d+32(FP), DI
	CALL DX
	MOVQ AX, ret+40(FP)
	RET
