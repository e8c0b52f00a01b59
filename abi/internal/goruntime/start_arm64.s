//go:build library

#include "textflag.h"

// tutti_start is a C function void(int argc, char **argv). runtime.sigtable has 65
// entries of 24 bytes, and each begins with its flags.
TEXT tutti_start(SB), NOSPLIT|NOFRAME, $0
	MOVD $runtime·sigtable(SB), R9
	MOVD $65, R10

clear:
	MOVW ZR, (R9)
	ADD  $24, R9
	SUB  $1, R10
	CBNZ R10, clear
	JMP  _rt0_arm64_linux_lib(SB)
