//go:build amd64 && !go1.27

#include "textflag.h"

// trampoline turns C's calling convention into Go's internal one, which keeps no
// register, wants the goroutine in R14 and zero in X15, and may spill its
// argument into the caller's frame.
TEXT trampoline<>(SB), NOSPLIT|NOFRAME, $0-0
	ADJSP $56
	MOVQ  BX, 8(SP)
	MOVQ  BP, 16(SP)
	MOVQ  R12, 24(SP)
	MOVQ  R13, 32(SP)
	MOVQ  R14, 40(SP)
	MOVQ  R15, 48(SP)

	LEAQ    ·noGoroutine(SB), R14
	XORPS   X15, X15
	MOVQ    DI, AX
	MOVWLZX (DI), CX
	LEAQ    ·targets(SB), DX
	MOVQ    (DX)(CX*8), DX
	MOVQ    (DX), CX
	CALL    CX
	MOVBLZX AX, AX
	XORL    $1, AX

	MOVQ  8(SP), BX
	MOVQ  16(SP), BP
	MOVQ  24(SP), R12
	MOVQ  32(SP), R13
	MOVQ  40(SP), R14
	MOVQ  48(SP), R15
	ADJSP $-56
	RET

DATA ·trampolineCode+0(SB)/8, $trampoline<>(SB)
GLOBL ·trampolineCode(SB), RODATA, $8
