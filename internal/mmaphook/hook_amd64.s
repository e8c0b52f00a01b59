//go:build !cgo

#include "textflag.h"

DATA _cgo_mmap(SB)/8, $fromRuntime<>(SB)
GLOBL _cgo_mmap(SB), NOPTR, $8

// fromRuntime has C's calling convention. Its caller, runtime.callCgoMmap, keeps no register across it.
TEXT fromRuntime<>(SB), NOSPLIT, $56-0
	MOVQ DI, 0(SP)
	MOVQ SI, 8(SP)
	MOVQ DX, 16(SP)
	MOVQ CX, 24(SP)
	MOVQ R8, 32(SP)
	MOVQ R9, 40(SP)
	CALL ·mmap(SB)
	MOVQ 48(SP), AX
	RET
