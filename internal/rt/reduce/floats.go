package reduce

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// The rule for float32 and float64, which is what x86 does for a sum. A result that is a NaN is
//
//	the left operand made quiet, if that is a NaN; or else
//	the right operand made quiet, if that is a NaN; or else
//	the negative quiet NaN without a payload.
//
// Otherwise Min and Max return one operand unchanged, and put -0 below +0. They compare
// bits, so that a thread that flushes subnormal numbers to zero gets the same answer.

// floatBits is the integer as wide as a float.
type floatBits interface{ int32 | int64 }

func floats[F float, B floatBits](op Op, dst, left, right uintptr, count int) {
	switch op {
	case Sum:
		floatLoop[[Sum]byte, F, B](dst, left, right, count)
	case Prod:
		floatLoop[[Prod]byte, F, B](dst, left, right, count)
	case Max:
		floatLoop[[Max]byte, F, B](dst, left, right, count)
	case Min:
		floatLoop[[Min]byte, F, B](dst, left, right, count)
	}
}

func floatLoop[O tag, F float, B floatBits](dst, left, right uintptr, count int) {
	var o O
	op, size := Op(unsafe.Sizeof(o)), unsafe.Sizeof(F(0))
	for i, end := uintptr(0), uintptr(count)*size; i < end; i += size {
		a, b := *raw.At[F](left + i), *raw.At[F](right + i)
		var r F
		switch {
		case op == Sum:
			r = a + b
		case op == Prod:
			r = a * b
		case a != a || b != b:
			r = a + b
		default:
			x, y := *raw.At[B](left + i), *raw.At[B](right + i)
			if (x > y) != (x&y < 0) != (op == Max) { // negative numbers are in reverse order
				x = y
			}
			*raw.At[B](dst + i) = x
			continue
		}
		if r != r {
			r = canonicalNaN[F, B](r, a, b)
		}
		*raw.At[F](dst + i) = r
	}
}

// canonicalNaN applies the NaN rule above to r, the processor's result of an operation on a and b.
func canonicalNaN[F float, B floatBits](r, a, b F) F {
	quiet := int64(1) << 51
	if unsafe.Sizeof(r) == 4 {
		quiet = 1 << 22
	}
	nan := B(-quiet)
	switch {
	case r == r:
		return r
	case a != a:
		nan = *(*B)(unsafe.Pointer(&a)) | B(quiet)
	case b != b:
		nan = *(*B)(unsafe.Pointer(&b)) | B(quiet)
	}
	return *(*F)(unsafe.Pointer(&nan))
}

func complexes[F float, B floatBits](op Op, dst, left, right uintptr, count int) {
	if op == Sum {
		floatLoop[[Sum]byte, F, B](dst, left, right, 2*count)
		return
	}
	for i := range count {
		x, y := raw.Index[[2]F](left, i), raw.Index[[2]F](right, i)
		a, b, c, d := x[0], x[1], y[0], y[1]
		ac, bd, ad, bc := F(a*c), F(b*d), F(a*d), F(b*c) //nolint:unconvert // the conversions forbid a fused multiply-add
		re, im := ac-bd, ad+bc
		if re != re || im != im {
			re = canonicalNaN[F, B](re, canonicalNaN[F, B](ac, a, c), canonicalNaN[F, B](bd, b, d))
			im = canonicalNaN[F, B](im, canonicalNaN[F, B](ad, a, d), canonicalNaN[F, B](bc, b, c))
		}
		z := raw.Index[[2]F](dst, i)
		z[0], z[1] = re, im
	}
}
