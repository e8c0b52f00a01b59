package reduce

import "github.com/tutti-mpi/tutti/internal/rt/raw"

// A format is a floating-point format that is computed in software. Its value is its precision in bits.
type format int

const (
	binary16  format = 11
	x87       format = 64 // stores the leading bit, and is padded from 10 bytes to 16
	binary128 format = 113
)

func (f format) precision() int { return int(f) }

func (f format) bias() int {
	if f == binary16 {
		return 15
	}
	return 16383
}

func (f format) size() uintptr {
	if f == binary16 {
		return 2
	}
	return 16
}

// fractionBits is the width of the field below the exponent.
func (f format) fractionBits() uint {
	if f == x87 {
		return 64
	}
	return uint(f) - 1
}

func (f format) load(addr uintptr) soft {
	var word uint128
	if f == binary16 {
		word.lo = uint64(*raw.At[uint16](addr))
	} else {
		word = *raw.At[uint128](addr)
	}
	top, allOnes := int(word.shr(f.fractionBits()).lo), 2*f.bias()+1
	exp, neg := top&allOnes, top&(allOnes+1) != 0
	sig := word.shl(uint(128 - f.precision()))
	if f != x87 {
		sig.hi = sig.hi&^(1<<63) | uint64(bit(exp != 0))<<63
	}
	switch {
	case exp == 0:
		return normalize(sig, 1-f.bias(), neg)
	case exp == allOnes && sig == uint128{hi: 1 << 63}:
		return soft{exp: expInf, neg: neg}
	case exp == allOnes || sig.hi>>63 == 0: // the x87 too rejects a number without its leading bit
		return soft{exp: expNaN}
	}
	return soft{sig, exp - f.bias(), neg}
}

// store writes a, which the format holds exactly. Padding becomes zero, and
// every NaN the same quiet one, so that equal results have equal bytes.
func (f format) store(addr uintptr, a soft) {
	exp, allOnes := a.exp+f.bias(), 2*f.bias()+1
	switch {
	case a.isNaN():
		a, exp = soft{sig: uint128{hi: 3 << 62}}, allOnes
	case a.exp == expInf:
		a.sig, exp = uint128{hi: 1 << 63}, allOnes
	case exp < 1:
		a.sig, exp = a.sig.shr(uint(1-exp)), 0
	}
	if f != x87 {
		a.sig.hi &^= 1 << 63
	}
	if a.neg {
		exp += allOnes + 1
	}
	word := uint128{lo: uint64(exp)}.shl(f.fractionBits()).add(a.sig.shr(uint(128 - f.precision())))
	if f == binary16 {
		*raw.At[uint16](addr) = uint16(word.lo)
	} else {
		*raw.At[uint128](addr) = word
	}
}

func (f format) reals(op Op, dst, left, right uintptr, count int) {
	for i := range uintptr(count) {
		at := i * f.size()
		a, b := f.load(left+at), f.load(right+at)
		switch op {
		case Sum:
			a = f.add(a, b)
		case Prod:
			a = f.mul(a, b)
		case Min:
			a = a.min(b)
		case Max:
			a = a.negate().min(b.negate()).negate()
		}
		f.store(dst+at, a)
	}
}

func (f format) complexes(op Op, dst, left, right uintptr, count int) {
	if op == Sum {
		f.reals(Sum, dst, left, right, 2*count)
		return
	}
	for i := range uintptr(count) {
		re, im := 2*i*f.size(), (2*i+1)*f.size()
		a, b, c, d := f.load(left+re), f.load(left+im), f.load(right+re), f.load(right+im)
		f.store(dst+re, f.add(f.mul(a, c), f.mul(b, d).negate()))
		f.store(dst+im, f.add(f.mul(a, d), f.mul(b, c)))
	}
}

// pairs reduces MPI_LONG_DOUBLE_INT.
func (f format) pairs(op Op, dst, left, right uintptr, count int) {
	const index, extent = 16, 32
	for i := range uintptr(count) {
		d, a, b := dst+i*extent, left+i*extent, right+i*extent
		x, y := f.load(a), f.load(b)
		leftBetter, rightBetter := x.less(y), y.less(x)
		if op == Maxloc {
			leftBetter, rightBetter = rightBetter, leftBetter
		}
		if rightWins(leftBetter, rightBetter, x.isNaN(), y.isNaN(), *raw.At[int32](b + index) < *raw.At[int32](a + index)) {
			a, x = b, y
		}
		f.store(d, x)
		*raw.At[int32](d + index) = *raw.At[int32](a + index)
	}
}
