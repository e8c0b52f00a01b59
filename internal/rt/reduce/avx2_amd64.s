#include "go_asm.h"
#include "textflag.h"
#include "avx.h"

#define TABLE ·avx2

// AVX2 compares 64-bit integers only as signed. Where the signs differ, the unsigned order is the reverse.
#define MAXS64(a, b, t, r) VPCMPGTQ b, a, t; VBLENDVPD t, a, b, r
#define MINS64(a, b, t, r) VPCMPGTQ b, a, t; VBLENDVPD t, b, a, r
#define ABOVE(a, b, t) VPCMPGTQ b, a, t; VPXOR a, t, t; VPXOR b, t, t
#define MAXU64(a, b, t, r) ABOVE(a, b, t); VBLENDVPD t, a, b, r
#define MINU64(a, b, t, r) ABOVE(a, b, t); VBLENDVPD t, b, a, r

// From three products of 32-bit halves.
#define PROD64(a, b, t, r) \
	VPSRLQ $32, a, t; VPMULUDQ b, t, t; \
	VPSRLQ $32, b, r; VPMULUDQ a, r, r; \
	VPADDQ r, t, t; VPSLLQ $32, t, t; \
	VPMULUDQ b, a, r; VPADDQ t, r, r

SPLAT(zeros<>, 0)
#define TRUTH64(x) VPCMPEQQ zeros<>(SB), x, x; VPADDQ ones64<>(SB), x, x

// EXTREME takes x if a is above b, and else y; two negative floats are in the reverse order of
// their bits. A sum supplies the NaNs, and adds zeros elsewhere so as to raise no exception.
#define EXTREME(GREATER, BLEND, COMPARE, ADD, x, y, a, b, t, r) \
	GREATER b, a, t; VPAND b, a, r; VPXOR r, t, t; BLEND t, x, y, r; \
	COMPARE $3, b, a, t; VPAND t, a, a; VPAND t, b, b; ADD b, a, a; BLEND t, a, r, r
#define MAXF32(a, b, t, r) EXTREME(VPCMPGTD, VBLENDVPS, VCMPPS, VADDPS, a, b, a, b, t, r)
#define MINF32(a, b, t, r) EXTREME(VPCMPGTD, VBLENDVPS, VCMPPS, VADDPS, b, a, a, b, t, r)
#define MAXF64(a, b, t, r) EXTREME(VPCMPGTQ, VBLENDVPD, VCMPPD, VADDPD, a, b, a, b, t, r)
#define MINF64(a, b, t, r) EXTREME(VPCMPGTQ, VBLENDVPD, VCMPPD, VADDPD, b, a, a, b, t, r)

// A load of part of a register zeroes the rest, on which no operation raises an exception.
#define LOAD1(from, to) MOVBLZX from, SI; VMOVD SI, to
#define LOAD2(from, to) MOVWLZX from, SI; VMOVD SI, to
#define LOAD4(from, to) VMOVSS from, to
#define LOAD8(from, to) VMOVSD from, to
#define STORE1(from, to) VPEXTRB $0, from, to
#define STORE2(from, to) VPEXTRW $0, from, to
#define STORE4(from, to) VMOVSS from, to
#define STORE8(from, to) VMOVSD from, to
#define MOVE(from, to) VMOVUPS from, to

// ENDS handles width to 2*width bytes, as the first width and the last.
#define ENDS(OPERATION, width, LOAD, STORE, a, b, t, r, s) \
	LOAD((BX), a); LOAD((CX), b); OPERATION(a, b, t, r); \
	LOAD(-width(BX)(DI*1), a); LOAD(-width(CX)(DI*1), b); OPERATION(a, b, t, s); \
	STORE(r, (AX)); STORE(s, -width(AX)(DI*1))

#define ROUTINE(name, size, OPERATION) \
TEXT name(SB), NOSPLIT|NOFRAME, $0-0; \
	CMPQ DI, $16; JAE from16; \
	CMPQ DI, $8; JB below8; \
	ENDS(OPERATION, 8, LOAD8, STORE8, X0, X1, X2, X3, X4); RET; \
below8: \
	CMPQ DI, $4; JB below4; \
	ENDS(OPERATION, 4, LOAD4, STORE4, X0, X1, X2, X3, X4); RET; \
from16: \
	CMPQ DI, $32; JA above32; \
	ENDS(OPERATION, 16, MOVE, MOVE, X0, X1, X2, X3, X4); RET; \
above32: \
	CMPQ DI, $64; JA above64; \
	ENDS(OPERATION, 32, MOVE, MOVE, Y0, Y1, Y2, Y3, Y4); VZEROUPPER; RET; \
above64: \
	LONG(OPERATION, size, 32, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7); \
below4: \
	CMPQ DI, $2; JB below2; \
	ENDS(OPERATION, 2, LOAD2, STORE2, X0, X1, X2, X3, X4); RET; \
below2: \
	ENDS(OPERATION, 1, LOAD1, STORE1, X0, X1, X2, X3, X4); RET

#include "routines.h"
