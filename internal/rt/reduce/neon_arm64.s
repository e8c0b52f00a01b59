#include "go_asm.h"
#include "textflag.h"

#define TABLE ·neon

// Go's assembler lacks most of NEON, so instructions are encoded here, and registers are
// numbers. I(instruction, n, m, d) sets register d to n op m; m is 0 for one operand.
#define I(instruction, n, m, d) WORD $((instruction) | (m)<<16 | (n)<<5 | (d))

// The widths of integers and of floats, to add to an instruction.
#define W8 0
#define W16 0x400000
#define W32 0x800000
#define W64 0xc00000
#define SINGLE 0
#define DOUBLE 0x400000

#define iABS 0x4e20b800
#define iADD 0x4e208400
#define iAND 0x4e201c00
#define iBIF 0x6ee01c00 // d = n where m is clear
#define iBSL 0x6e601c00 // d = n where d is set, and else m
#define iCMGT 0x4e203400
#define iCMHI 0x6e203400
#define iCMLTZ 0x4e20a800
#define iCMTST 0x4e208c00
#define iEOR 0x6e201c00
#define iFADD 0x4e20d400
#define iFCMEQ 0x4e20e400
#define iFMAX 0x4e20f400
#define iFMAXP_2D 0x7e70f800
#define iFMAXV_4S 0x6e30f800
#define iFMUL 0x6e20dc00
#define iMUL 0x4e209c00
#define iORR 0x4ea01c00
#define iREV64_4S 0x4ea00800
#define iSHL32_2D 0x4f605400
#define iSMAX 0x4e206400
#define iSMIN 0x4e206c00
#define iUADDLP_2D 0x6ea02800
#define iUMAX 0x6e206400
#define iUMIN 0x6e206c00
#define iUMLAL_2D 0x2ea08000
#define iXTN_2S 0x0ea12800

// An operation sets r to a op b, and may overwrite a, b and t.
#define MAXS8(a, b, t, r) I(iSMAX+W8, a, b, r)
#define MAXS16(a, b, t, r) I(iSMAX+W16, a, b, r)
#define MAXS32(a, b, t, r) I(iSMAX+W32, a, b, r)
#define MAXS64(a, b, t, r) I(iCMGT+W64, a, b, r); I(iBSL, a, b, r)
#define MAXU8(a, b, t, r) I(iUMAX+W8, a, b, r)
#define MAXU16(a, b, t, r) I(iUMAX+W16, a, b, r)
#define MAXU32(a, b, t, r) I(iUMAX+W32, a, b, r)
#define MAXU64(a, b, t, r) I(iCMHI+W64, a, b, r); I(iBSL, a, b, r)
#define MINS8(a, b, t, r) I(iSMIN+W8, a, b, r)
#define MINS16(a, b, t, r) I(iSMIN+W16, a, b, r)
#define MINS32(a, b, t, r) I(iSMIN+W32, a, b, r)
#define MINS64(a, b, t, r) I(iCMGT+W64, a, b, r); I(iBSL, b, a, r)
#define MINU8(a, b, t, r) I(iUMIN+W8, a, b, r)
#define MINU16(a, b, t, r) I(iUMIN+W16, a, b, r)
#define MINU32(a, b, t, r) I(iUMIN+W32, a, b, r)
#define MINU64(a, b, t, r) I(iCMHI+W64, a, b, r); I(iBSL, b, a, r)
#define SUM8(a, b, t, r) I(iADD+W8, a, b, r)
#define SUM16(a, b, t, r) I(iADD+W16, a, b, r)
#define SUM32(a, b, t, r) I(iADD+W32, a, b, r)
#define SUM64(a, b, t, r) I(iADD+W64, a, b, r)
#define PROD8(a, b, t, r) I(iMUL+W8, a, b, r)
#define PROD16(a, b, t, r) I(iMUL+W16, a, b, r)
#define PROD32(a, b, t, r) I(iMUL+W32, a, b, r)
#define BAND(a, b, t, r) I(iAND, a, b, r)
#define BOR(a, b, t, r) I(iORR, a, b, r)
#define BXOR(a, b, t, r) I(iEOR, a, b, r)
#define TRUTH8(x) I(iCMTST+W8, x, x, x); I(iABS+W8, x, 0, x)
#define TRUTH16(x) I(iCMTST+W16, x, x, x); I(iABS+W16, x, 0, x)
#define TRUTH32(x) I(iCMTST+W32, x, x, x); I(iABS+W32, x, 0, x)
#define TRUTH64(x) I(iCMTST+W64, x, x, x); I(iABS+W64, x, 0, x)

// From three products of 32-bit halves.
#define PROD64(a, b, t, r) \
	I(iREV64_4S, b, 0, t); I(iMUL+W32, a, t, t); I(iUADDLP_2D, t, 0, r); I(iSHL32_2D, r, 0, r); \
	I(iXTN_2S, a, 0, a); I(iXTN_2S, b, 0, b); I(iUMLAL_2D, a, b, r)

// FIX_NAN applies the rule for NaNs to the elements of r where probe has one. Arm's own
// rule prefers a signalling operand, and its default NaN is positive.
#define FIX_NAN(width, ACROSS, COMPARE, quiet, invalid, probe, a, b, r) \
	I(ACROSS, probe, 0, 16); COMPARE F16, F16; BVC 12(PC); \
	MOVD $invalid, R5; VDUP R5, V16.D2; \
	I(iFCMEQ+width, b, b, 17); I(iBSL, 16, b, 17); \
	I(iFCMEQ+width, a, a, 16); I(iBSL, 17, a, 16); \
	MOVD $quiet, R5; VDUP R5, V17.D2; I(iORR, 16, 17, 16); \
	I(iFCMEQ+width, probe, probe, 17); I(iBIF, 16, 17, r)
#define SETTLE32(probe, a, b, r) FIX_NAN(SINGLE, iFMAXV_4S, FCMPS, 0x0040000000400000, 0xffc00000ffc00000, probe, a, b, r)
#define SETTLE64(probe, a, b, r) FIX_NAN(DOUBLE, iFMAXP_2D, FCMPD, 0x0008000000000000, 0xfff8000000000000, probe, a, b, r)

#define SUMF32(a, b, t, r) I(iFADD+SINGLE, a, b, r); SETTLE32(r, a, b, r)
#define SUMF64(a, b, t, r) I(iFADD+DOUBLE, a, b, r); SETTLE64(r, a, b, r)
#define PRODF32(a, b, t, r) I(iFMUL+SINGLE, a, b, r); SETTLE32(r, a, b, r)
#define PRODF64(a, b, t, r) I(iFMUL+DOUBLE, a, b, r); SETTLE64(r, a, b, r)

// EXTREME takes x if a is above b, and else y; two negative floats are in the reverse order of their bits.
#define EXTREME(bits, width, x, y, a, b, t, r) \
	I(iCMGT+bits, a, b, r); I(iAND, a, b, t); I(iCMLTZ+bits, t, 0, t); I(iEOR, r, t, r); I(iBSL, x, y, r); \
	I(iFMAX+width, a, b, t)
#define MAXF32(a, b, t, r) EXTREME(W32, SINGLE, a, b, a, b, t, r); SETTLE32(t, a, b, r)
#define MINF32(a, b, t, r) EXTREME(W32, SINGLE, b, a, a, b, t, r); SETTLE32(t, a, b, r)
#define MAXF64(a, b, t, r) EXTREME(W64, DOUBLE, a, b, a, b, t, r); SETTLE64(t, a, b, r)
#define MINF64(a, b, t, r) EXTREME(W64, DOUBLE, b, a, a, b, t, r); SETTLE64(t, a, b, r)

// A load of part of a register zeroes the rest, on which no operation raises an exception.
#define LOAD1(base, to) MOVBU.P 1(base), R5; FMOVS R5, to
#define LOAD2(base, to) MOVHU.P 2(base), R5; FMOVS R5, to
#define LOAD4(base, to) FMOVS.P 4(base), to
#define LOAD8(base, to) FMOVD.P 8(base), to
#define LOAD16(base, to) FMOVQ.P 16(base), to
#define STORE1 FMOVS F3, R5; MOVB.P R5, 1(R0)
#define STORE2 FMOVS F3, R5; MOVH.P R5, 2(R0)
#define STORE4 FMOVS.P F3, 4(R0)
#define STORE8 FMOVD.P F3, 8(R0)
#define STORE16 FMOVQ.P F3, 16(R0)

#define STEP(OPERATION, LOAD, STORE) LOAD(R1, F0); LOAD(R2, F1); OPERATION(0, 1, 2, 3); STORE

// With dst, left, right and bytes in R0 to R3: 32 bytes a turn, then a step for each low bit of bytes.
#define ROUTINE(name, size, OPERATION) \
TEXT name(SB), NOSPLIT|NOFRAME, $0-0; \
	LSR $5, R3, R4; CBZ R4, below32; \
loop: \
	FLDPQ.P 32(R1), (F0, F4); FLDPQ.P 32(R2), (F1, F5); \
	OPERATION(0, 1, 2, 3); OPERATION(4, 5, 6, 7); \
	FSTPQ.P (F3, F7), 32(R0); \
	SUB $1, R4; CBNZ R4, loop; \
below32: \
	TBZ $4, R3, below16; STEP(OPERATION, LOAD16, STORE16); \
below16: \
	TBZ $3, R3, below8; STEP(OPERATION, LOAD8, STORE8); \
below8: \
	TBZ $2, R3, below4; STEP(OPERATION, LOAD4, STORE4); \
below4: \
	TBZ $1, R3, below2; STEP(OPERATION, LOAD2, STORE2); \
below2: \
	TBZ $0, R3, done; STEP(OPERATION, LOAD1, STORE1); \
done: \
	RET

#include "routines.h"
