#include "textflag.h"

#define AHEAD 512
#define LINE(from, to) VMOVDQU from, Y0; VMOVDQU 32+from, Y1; VMOVDQU Y0, to; VMOVDQU Y1, 32+to
#define OWN_AX BYTE $0x0f; BYTE $0x0d; BYTE $0x88; LONG $AHEAD // PREFETCHW AHEAD(AX)
#define OWN_AX_DX BYTE $0x0f; BYTE $0x0d; BYTE $0x8c; BYTE $0x10; LONG $AHEAD // PREFETCHW AHEAD(AX)(DX*1)

// It copies CX bytes from BX to AX: the ends first, and then the two halves of the rest, in whole lines of AX.
TEXT copy_halves<>(SB), NOSPLIT|NOFRAME, $0-0
	LINE(0(BX), 0(AX))
	LINE(-128(BX)(CX*1), -128(AX)(CX*1))
	LINE(-64(BX)(CX*1), -64(AX)(CX*1))
	MOVQ AX, DX
	NEGQ DX
	ANDQ $63, DX
	ADDQ DX, AX
	ADDQ DX, BX
	SUBQ DX, CX
	SHRQ $1, CX
	ANDQ $~63, CX
	MOVQ CX, DX

fetching:
	OWN_AX
	OWN_AX_DX
	PREFETCHT0 AHEAD(BX)
	PREFETCHT0 AHEAD(BX)(DX*1)

	// No line beyond the end is fetched, since another core may be writing it.
copying:
	LINE(0(BX), 0(AX))
	LINE(0(BX)(DX*1), 0(AX)(DX*1))
	ADDQ $64, AX
	ADDQ $64, BX
	SUBQ $64, CX
	CMPQ CX, $AHEAD
	JA   fetching
	TESTQ CX, CX
	JNZ  copying
	VZEROUPPER
	RET

DATA ·halvesCode+0(SB)/8, $copy_halves<>(SB)
GLOBL ·halvesCode(SB), RODATA, $8
