#include "textflag.h"

// It copies CX bytes, in whole lines, from BX to AX.
TEXT non_temporal<>(SB), NOSPLIT|NOFRAME, $0-0
line:
	MOVOU  0(BX), X0
	MOVOU  16(BX), X1
	MOVOU  32(BX), X2
	MOVOU  48(BX), X3
	MOVNTO X0, 0(AX)
	MOVNTO X1, 16(AX)
	MOVNTO X2, 32(AX)
	MOVNTO X3, 48(AX)
	ADDQ   $64, AX
	ADDQ   $64, BX
	SUBQ   $64, CX
	JNZ    line
	RET

DATA ·nonTemporalCode+0(SB)/8, $non_temporal<>(SB)
GLOBL ·nonTemporalCode(SB), RODATA, $8

TEXT fence<>(SB), NOSPLIT|NOFRAME, $0-0
	SFENCE
	RET

DATA ·fenceCode+0(SB)/8, $fence<>(SB)
GLOBL ·fenceCode(SB), RODATA, $8

// It times a load of 32 bits from AX, and first evicts that line unless BX is 0. It returns them above the time.
TEXT time_load<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ    AX, DI
	TESTQ   BX, BX
	JZ      load
	CLFLUSH (DI)
	MFENCE

load:
	LFENCE
	RDTSC
	MOVL    AX, CX
	LFENCE
	MOVL    (DI), BX
	LFENCE
	RDTSC
	SUBL    CX, AX
	SHLQ    $32, BX
	ORQ     BX, AX
	RET

DATA ·timeLoadCode+0(SB)/8, $time_load<>(SB)
GLOBL ·timeLoadCode(SB), RODATA, $8
