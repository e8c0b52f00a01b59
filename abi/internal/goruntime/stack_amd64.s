#include "textflag.h"

TEXT ·current(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ (TLS), AX
	MOVQ AX, ret+0(FP)
	RET

TEXT ·stackPointer(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ SP, ret+0(FP)
	RET

TEXT ·shiftStack(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ by+0(FP), AX
	MOVQ SP, BX
	MOVQ (BX), CX      // the return address
	ADDQ AX, BX
	MOVQ CX, (BX)
	ADDQ BP, AX
	MOVQ AX, BP
	MOVQ BX, SP
	RET
