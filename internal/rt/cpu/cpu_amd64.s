#include "textflag.h"

TEXT pause<>(SB), NOSPLIT|NOFRAME, $0-0
	PAUSE
	RET

DATA ·pauseCode+0(SB)/8, $pause<>(SB)
GLOBL ·pauseCode(SB), RODATA, $8

TEXT prefetchWrite<>(SB), NOSPLIT|NOFRAME, $0-0
line:
	BYTE $0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX), which the assembler lacks
	ADDQ $64, AX
	DECQ BX
	JNZ  line
	RET

DATA ·prefetchWriteCode+0(SB)/8, $prefetchWrite<>(SB)
GLOBL ·prefetchWriteCode(SB), RODATA, $8

TEXT ticks<>(SB), NOSPLIT|NOFRAME, $0-0
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	RET

DATA ·ticksCode+0(SB)/8, $ticks<>(SB)
GLOBL ·ticksCode(SB), RODATA, $8

// Linux keeps it in the low 12 bits of the register that RDTSCP reads beside the time.
TEXT number<>(SB), NOSPLIT|NOFRAME, $0-0
	RDTSCP
	MOVL CX, AX
	ANDL $0xfff, AX
	RET

// func detectRDTSCP() bool
TEXT ·detectRDTSCP(SB), NOSPLIT, $0-1
	MOVL  $0x80000001, AX
	CPUID
	BTL   $27, DX
	SETCS ret+0(FP)
	RET

DATA ·numberCode+0(SB)/8, $number<>(SB)
GLOBL ·numberCode(SB), RODATA, $8
