// What AVX2 and AVX-512 share. An operation sets r to a op b, in registers of any
// one width, and may overwrite a, b and t. Of two NaNs, the processor keeps a.

#define SPLAT(name, x) \
	DATA name+0(SB)/8, $x; DATA name+8(SB)/8, $x; DATA name+16(SB)/8, $x; DATA name+24(SB)/8, $x; \
	DATA name+32(SB)/8, $x; DATA name+40(SB)/8, $x; DATA name+48(SB)/8, $x; DATA name+56(SB)/8, $x; \
	GLOBL name(SB), RODATA|NOPTR, $64

SPLAT(ones8<>, 0x0101010101010101)
SPLAT(ones16<>, 0x0001000100010001)
SPLAT(ones32<>, 0x0000000100000001)
SPLAT(ones64<>, 1)
SPLAT(evenBytes<>, 0x00ff00ff00ff00ff)

#define MAXS8(a, b, t, r) VPMAXSB b, a, r
#define MAXS16(a, b, t, r) VPMAXSW b, a, r
#define MAXS32(a, b, t, r) VPMAXSD b, a, r
#define MAXU8(a, b, t, r) VPMAXUB b, a, r
#define MAXU16(a, b, t, r) VPMAXUW b, a, r
#define MAXU32(a, b, t, r) VPMAXUD b, a, r
#define MINS8(a, b, t, r) VPMINSB b, a, r
#define MINS16(a, b, t, r) VPMINSW b, a, r
#define MINS32(a, b, t, r) VPMINSD b, a, r
#define MINU8(a, b, t, r) VPMINUB b, a, r
#define MINU16(a, b, t, r) VPMINUW b, a, r
#define MINU32(a, b, t, r) VPMINUD b, a, r
#define SUM8(a, b, t, r) VPADDB b, a, r
#define SUM16(a, b, t, r) VPADDW b, a, r
#define SUM32(a, b, t, r) VPADDD b, a, r
#define SUM64(a, b, t, r) VPADDQ b, a, r
#define PROD16(a, b, t, r) VPMULLW b, a, r
#define PROD32(a, b, t, r) VPMULLD b, a, r
#define BAND(a, b, t, r) VANDPS b, a, r
#define BOR(a, b, t, r) VORPS b, a, r
#define BXOR(a, b, t, r) VXORPS b, a, r
#define SUMF32(a, b, t, r) VADDPS b, a, r
#define SUMF64(a, b, t, r) VADDPD b, a, r
#define PRODF32(a, b, t, r) VMULPS b, a, r
#define PRODF64(a, b, t, r) VMULPD b, a, r

// Even and odd bytes are multiplied apart, as 16-bit words.
#define PROD8(a, b, t, r) \
	VPMULLW b, a, r; VANDPS evenBytes<>(SB), r, r; \
	VPSRLW $8, a, a; VPSRLW $8, b, b; VPMULLW b, a, t; VPSLLW $8, t, t; \
	VORPS t, r, r

#define TRUTH8(x) VPMINUB ones8<>(SB), x, x
#define TRUTH16(x) VPMINUW ones16<>(SB), x, x
#define TRUTH32(x) VPMINUD ones32<>(SB), x, x

// VECTOR loads the operands at an offset and an index, and leaves the result in r.
#define VECTOR(OPERATION, offset, index, a, b, t, r) \
	VMOVUPS offset(BX)(index*1), a; VMOVUPS offset(CX)(index*1), b; OPERATION(a, b, t, r)

// LONG handles more than two vectors of width bytes, with dst, left, right and bytes in AX, BX,
// CX and DI. The loop stores at aligned addresses if elements allow. The first vector and the
// last two overlap its work, so they are computed before it and stored after, as dst may be an operand.
#define LONG(OPERATION, size, width, a, b, t, r, s, first, last0, last1) \
	SUBQ $(2*width), DI; \
	XORL SI, SI; \
	VECTOR(OPERATION, 0, SI, a, b, t, first); \
	VECTOR(OPERATION, 0, DI, a, b, t, last0); \
	VECTOR(OPERATION, width, DI, a, b, t, last1); \
	SUBL AX, SI; ANDL $(width-size), SI; \
	CMPQ SI, DI; JAE ends; \
	PCALIGN $32; \
loop: \
	VECTOR(OPERATION, 0, SI, a, b, t, r); \
	VECTOR(OPERATION, width, SI, a, b, t, s); \
	VMOVUPS r, (AX)(SI*1); VMOVUPS s, width(AX)(SI*1); \
	ADDQ $(2*width), SI; \
	CMPQ SI, DI; JB loop; \
ends: \
	VMOVUPS first, (AX); VMOVUPS last0, (AX)(DI*1); VMOVUPS last1, width(AX)(DI*1); \
	VZEROUPPER; \
	RET
