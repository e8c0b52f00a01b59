#include "go_asm.h"
#include "textflag.h"
#include "avx.h"

#define TABLE ·avx512

#define MAXS64(a, b, t, r) VPMAXSQ b, a, r
#define MINS64(a, b, t, r) VPMINSQ b, a, r
#define MAXU64(a, b, t, r) VPMAXUQ b, a, r
#define MINU64(a, b, t, r) VPMINUQ b, a, r
#define PROD64(a, b, t, r) VPMULLQ b, a, r
#define TRUTH64(x) VPMINUQ ones64<>(SB), x, x

// Two negative floats are in the reverse order of their bits. A sum supplies the NaNs.
#define EXTREME(PICK, REVERSE, SIGNS, COMPARE, ADD, a, b, t, r) \
	PICK b, a, r; VPANDQ b, a, t; SIGNS t, K1; REVERSE b, a, K1, r; \
	COMPARE $3, b, a, K2; ADD b, a, K2, r
#define MAXF32(a, b, t, r) EXTREME(VPMAXSD, VPMINSD, VPMOVD2M, VCMPPS, VADDPS, a, b, t, r)
#define MINF32(a, b, t, r) EXTREME(VPMINSD, VPMAXSD, VPMOVD2M, VCMPPS, VADDPS, a, b, t, r)
#define MAXF64(a, b, t, r) EXTREME(VPMAXSQ, VPMINSQ, VPMOVQ2M, VCMPPD, VADDPD, a, b, t, r)
#define MINF64(a, b, t, r) EXTREME(VPMINSQ, VPMAXSQ, VPMOVQ2M, VCMPPD, VADDPD, a, b, t, r)

// These routines get longBytes or more.
#define ROUTINE(name, size, OPERATION) \
TEXT name(SB), NOSPLIT|NOFRAME, $0-0; \
	LONG(OPERATION, size, 64, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7)

#include "routines.h"
