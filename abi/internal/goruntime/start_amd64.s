//go:build library

#include "textflag.h"

// tutti_start is a C function void(int argc, char **argv). runtime.sigtable has 65
// entries of 24 bytes, and each begins with its flags.
TEXT tutti_start(SB), NOSPLIT|NOFRAME, $0
	LEAQ runtime·sigtable(SB), AX
	MOVQ $65, CX

clear:
	MOVL $0, (AX)
	ADDQ $24, AX
	DECQ CX
	JNZ  clear
	JMP  _rt0_amd64_linux_lib(SB)
