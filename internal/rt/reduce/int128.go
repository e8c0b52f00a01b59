package reduce

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// uint128 has the layout of a little-endian 128-bit integer.
type uint128 struct{ lo, hi uint64 }

func (a uint128) isZero() bool { return a.lo|a.hi == 0 }

func (a uint128) less(b uint128) bool { return a.hi < b.hi || a.hi == b.hi && a.lo < b.lo }

func (a uint128) add(b uint128) uint128 {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	return uint128{lo, a.hi + b.hi + carry}
}

func (a uint128) sub(b uint128) uint128 {
	lo, borrow := bits.Sub64(a.lo, b.lo, 0)
	return uint128{lo, a.hi - b.hi - borrow}
}

// mul returns the full product.
func (a uint128) mul(b uint128) (lo, hi uint128) {
	lo.hi, lo.lo = bits.Mul64(a.lo, b.lo)
	hi.hi, hi.lo = bits.Mul64(a.hi, b.hi)
	h1, l1 := bits.Mul64(a.lo, b.hi)
	h2, l2 := bits.Mul64(a.hi, b.lo)
	mid, c1 := bits.Add64(lo.hi, l1, 0)
	mid, c2 := bits.Add64(mid, l2, 0)
	return uint128{lo.lo, mid}, hi.add(uint128{lo: h1}).add(uint128{lo: h2}).add(uint128{lo: c1 + c2})
}

// In the shifts, a count that is too large or has wrapped around gives zero.

func (a uint128) shl(n uint) uint128 {
	return uint128{a.lo << n, a.hi<<n | a.lo>>(64-n) | a.lo<<(n-64)}
}

func (a uint128) shr(n uint) uint128 {
	return uint128{a.lo>>n | a.hi<<(64-n) | a.hi>>(n-64), a.hi >> n}
}

// shrSticky is shr, but sets the lowest bit if it drops any that is set.
func (a uint128) shrSticky(n uint) uint128 {
	r := a.shr(n)
	r.lo |= uint64(bit(r.shl(n) != a))
	return r
}

func (a uint128) leadingZeros() int {
	if a.hi == 0 {
		return 64 + bits.LeadingZeros64(a.lo)
	}
	return bits.LeadingZeros64(a.hi)
}

// integers128 reduces Fortran's INTEGER16 and LOGICAL16.
func integers128(op Op, dst, left, right uintptr, count int) {
	if bitwise>>op&1 != uint16(0) {
		bitStrings(op, dst, left, right, 16*count)
		return
	}
	for i := range count {
		a, b := *raw.Index[uint128](left, i), *raw.Index[uint128](right, i)
		switch op {
		case Sum:
			a = a.add(b)
		case Prod:
			a, _ = a.mul(b)
		case Max, Min:
			sign := uint128{hi: 1 << 63}
			if a.add(sign).less(b.add(sign)) == (op == Max) {
				a = b
			}
		case Land:
			a = uint128{lo: uint64(bit(!a.isZero() && !b.isZero()))}
		case Lor:
			a = uint128{lo: uint64(bit(!a.isZero() || !b.isZero()))}
		case Lxor:
			a = uint128{lo: uint64(bit(a.isZero() != b.isZero()))}
		}
		*raw.Index[uint128](dst, i) = a
	}
}
