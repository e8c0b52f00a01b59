#include "textflag.h"

// With no frame of its own, R29 is still the calling function's.
TEXT ·Caller(SB), NOSPLIT|NOFRAME, $0-8
	MOVD 8(R29), R0
	MOVD R0, ret+0(FP)
	RET
