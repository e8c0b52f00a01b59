#include "textflag.h"

TEXT ·FloatMode(SB), NOSPLIT, $0-8
	MOVQ    $0, ret+0(FP)
	LEAQ    ret+0(FP), AX
	STMXCSR (AX)
	ANDQ    $~0x3f, (AX) // the flags of what has happened so far
	RET

TEXT ·SetFloatMode(SB), NOSPLIT, $0-8
	LEAQ    mode+0(FP), AX
	LDMXCSR (AX)
	RET
