//go:build !cgo

#include "textflag.h"

DATA _cgo_mmap(SB)/8, $fromRuntime<>(SB)
GLOBL _cgo_mmap(SB), NOPTR, $8

// fromRuntime has C's calling convention. Its caller, runtime.callCgoMmap, keeps no register across it.
TEXT fromRuntime<>(SB), NOSPLIT, $64-0
	STP  (R0, R1), 8(RSP)
	STP  (R2, R3), 24(RSP)
	STP  (R4, R5), 40(RSP)
	CALL ·mmap(SB)
	MOVD 56(RSP), R0
	RET
