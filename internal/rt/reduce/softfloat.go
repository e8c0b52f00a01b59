package reduce

// A soft is a floating-point number of a format that Go lacks. Its magnitude is
// sig * 2^(exp-127), with the top bit of sig set. Zero, infinity and NaN have
// no sig, and exponents that put them in order with the rest.
type soft struct {
	sig uint128
	exp int
	neg bool
}

const (
	expZero = -1 << 20
	expInf  = 1 << 20
	expNaN  = expInf + 1
)

// normalize returns sig * 2^(exp-127).
func normalize(sig uint128, exp int, neg bool) soft {
	if sig.isZero() {
		return soft{exp: expZero, neg: neg}
	}
	n := sig.leadingZeros()
	return soft{sig.shl(uint(n)), exp - n, neg}
}

func (a soft) isNaN() bool { return a.exp == expNaN }

func (a soft) smaller(b soft) bool { return a.exp < b.exp || a.exp == b.exp && a.sig.less(b.sig) }

// less is IEEE 754's comparison: false for a NaN, and for two zeros.
func (a soft) less(b soft) bool {
	switch {
	case a.isNaN() || b.isNaN() || a.exp == expZero && b.exp == expZero:
		return false
	case a.neg != b.neg:
		return a.neg
	case a.neg:
		return b.smaller(a)
	}
	return a.smaller(b)
}

func (a soft) negate() soft {
	a.neg = !a.neg
	return a
}

// min is like Go's: a NaN wins, and -0 is below +0.
func (a soft) min(b soft) soft {
	if b.isNaN() || b.less(a) || !a.isNaN() && b.neg && !a.neg {
		return b
	}
	return a
}

func (f format) add(a, b soft) soft {
	if a.smaller(b) {
		a, b = b, a
	}
	switch {
	case b.exp == expInf && a.neg != b.neg:
		return soft{exp: expNaN}
	case a.exp >= expInf:
		return a
	}
	// The top bit is freed for a carry. No format reaches the lowest 15 bits, which guard the rounding.
	x, y := a.sig.shr(1), b.sig.shrSticky(uint(a.exp-b.exp+1))
	if a.neg == b.neg {
		return f.round(normalize(x.add(y), a.exp+1, a.neg))
	}
	return f.round(normalize(x.sub(y), a.exp+1, a.neg && x != y))
}

func (f format) mul(a, b soft) soft {
	neg := a.neg != b.neg
	switch larger := max(a.exp, b.exp); {
	case larger == expInf && min(a.exp, b.exp) == expZero:
		return soft{exp: expNaN}
	case larger >= expInf:
		return soft{exp: larger, neg: neg}
	}
	lo, hi := a.sig.mul(b.sig)
	hi.lo |= uint64(bit(!lo.isZero()))
	return f.round(normalize(hi, a.exp+b.exp+1, neg))
}

// round returns the number of the format that is nearest to the finite a, ties to even.
func (f format) round(a soft) soft {
	drop := 128 - f.precision() + max(1-f.bias()-a.exp, 0)
	// Two more bits stay: the half, and whether anything is below it.
	sig := a.sig.shrSticky(uint(drop - 2))
	sig = sig.add(uint128{lo: 1 + sig.lo>>2&1}).shr(2)
	a = normalize(sig, a.exp+drop, a.neg)
	if a.exp > f.bias() {
		return soft{exp: expInf, neg: a.neg}
	}
	return a
}
