#include "textflag.h"

TEXT get_mode<>(SB), NOSPLIT|NOFRAME, $0-0
	ADJSP   $8
	STMXCSR 0(SP)
	MOVL    0(SP), AX
	ADJSP   $-8
	RET

DATA ·getModeCode+0(SB)/8, $get_mode<>(SB)
GLOBL ·getModeCode(SB), RODATA, $8

TEXT set_mode<>(SB), NOSPLIT|NOFRAME, $0-0
	ADJSP   $8
	MOVL    AX, 0(SP)
	LDMXCSR 0(SP)
	ADJSP   $-8
	RET

DATA ·setModeCode+0(SB)/8, $set_mode<>(SB)
GLOBL ·setModeCode(SB), RODATA, $8
