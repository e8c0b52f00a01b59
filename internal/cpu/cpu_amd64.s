//go:build amd64 && !go1.27

#include "textflag.h"

TEXT pause<>(SB), NOSPLIT|NOFRAME, $0-0
	PAUSE
	RET

DATA ·pauseCode+0(SB)/8, $pause<>(SB)
GLOBL ·pauseCode(SB), RODATA, $8
