package reduce

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	dt "github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// An encoding is a floating-point format modelled with math/big. A NaN is a nil *big.Float.
type encoding struct {
	real, complex       dt.Kind
	size, expBits, prec int
	explicit            bool // the leading bit is stored
	hardware            bool
}

var (
	half     = encoding{dt.KindFloat16, dt.KindComplexFloat16, 2, 5, 11, false, false}
	single   = encoding{dt.KindFloat32, dt.KindComplexFloat32, 4, 8, 24, false, true}
	double   = encoding{dt.KindFloat64, dt.KindComplexFloat64, 8, 11, 53, false, true}
	extended = encoding{dt.KindFloat80, dt.KindComplexFloat80, 16, 15, 64, true, false}
	quad     = encoding{dt.KindFloat128, dt.KindComplexFloat128, 16, 15, 113, false, false}
)

func (e encoding) bias() int   { return 1<<(e.expBits-1) - 1 }
func (e encoding) maxExp() int { return 1<<e.expBits - 1 }
func (e encoding) expAt() int  { return e.prec - 1 + int(bit(e.explicit)) }

// assemble encodes the fields, taking the fraction from the low bits of sig.
func (e encoding) assemble(neg bool, exp int, sig *big.Int) []byte {
	word := big.NewInt(int64(int(bit(neg))<<e.expBits | exp))
	word.Lsh(word, uint(e.expAt())).Or(word, new(big.Int).Mod(sig, pow2(e.prec-1)))
	if e.explicit && exp > 0 {
		word.SetBit(word, e.prec-1, 1)
	}
	b := make([]byte, e.size)
	putInt(b, word)
	return b
}

func (e encoding) decode(b []byte) *big.Float {
	word := toInt(b[:e.size])
	exp := int(new(big.Int).Rsh(word, uint(e.expAt())).Int64()) & e.maxExp()
	neg := word.Bit(e.expAt()+e.expBits) == 1
	sig := word.Mod(word, pow2(e.prec-1))
	x := new(big.Float)
	switch {
	case exp == e.maxExp() && sig.Sign() != 0:
		return nil
	case exp == e.maxExp():
		return x.SetInf(neg)
	case exp > 0:
		sig.SetBit(sig, e.prec-1, 1)
	}
	x.SetMantExp(x.SetInt(sig), max(exp, 1)-e.bias()-e.prec+1)
	if neg {
		x.Neg(x)
	}
	return x
}

// encode rounds to nearest, ties to even.
func (e encoding) encode(x *big.Float) []byte {
	switch {
	case x == nil:
		return e.assemble(false, e.maxExp(), pow2(e.prec-2))
	case x.IsInf():
		return e.assemble(x.Signbit(), e.maxExp(), new(big.Int))
	}
	exp := max(x.MantExp(nil)-1+e.bias(), 1)
	scaled := new(big.Float).SetMantExp(x, e.prec-1+e.bias()-exp)
	sig, _ := scaled.Abs(scaled).Int(nil)
	if c := scaled.Sub(scaled, new(big.Float).SetInt(sig)).Cmp(big.NewFloat(0.5)); c > 0 || c == 0 && sig.Bit(0) == 1 {
		sig.Add(sig, big.NewInt(1))
	}
	exp += sig.BitLen() - e.prec
	if sig.BitLen() < e.prec {
		exp = 0
	} else if exp >= e.maxExp() {
		exp, sig = e.maxExp(), new(big.Int)
	}
	return e.assemble(x.Signbit(), exp, sig)
}

func (e encoding) member(x float64) []byte {
	if math.IsNaN(x) {
		return e.encode(nil)
	}
	return e.encode(big.NewFloat(x))
}

func (e encoding) apply(op Op, a, b *big.Float) *big.Float {
	if a == nil || b == nil {
		return nil
	}
	exact := new(big.Float).SetPrec(1 << 16)
	switch op {
	case Sum:
		if a.IsInf() && b.IsInf() && a.Sign() != b.Sign() {
			return nil
		}
		return e.decode(e.encode(exact.Add(a, b)))
	case Prod:
		if a.IsInf() && b.Sign() == 0 || b.IsInf() && a.Sign() == 0 {
			return nil
		}
		return e.decode(e.encode(exact.Mul(a, b)))
	}
	if below := a.Cmp(b) < 0 || a.Cmp(b) == 0 && a.Signbit(); below == (op == Min) {
		return a
	}
	return b
}

// draw favours exponents that make subnormals, cancellation and overflow.
func (e encoding) draw(r *rand.Rand) []byte {
	exp := []int{0, e.bias() / 2, e.bias(), e.bias(), e.bias(), e.maxExp()}[r.IntN(6)]
	spread := []int{0, 2, e.prec + 3}[r.IntN(3)]
	exp = min(max(exp+r.IntN(2*spread+1)-spread, 0), e.maxExp())
	b := e.assemble(r.IntN(2) == 0, exp, toInt(drawBytes(r, (e.prec+6)/8)))
	if e.explicit {
		copy(b[10:], drawBytes(r, 6))
	}
	return b
}

func TestFloats(t *testing.T) {
	for _, e := range []encoding{half, single, double, extended, quad} {
		// The processor chooses the bits of its NaNs, so cases that make one are replaced.
		draw := func(r *rand.Rand) []byte {
			for {
				b := e.draw(r)
				if x := e.decode(b); !e.hardware || x != nil && !x.IsInf() && x.MantExp(nil) < e.bias()/2 {
					return b
				}
			}
		}
		for op, rounds := range map[Op]int{Sum: 2000, Prod: 2000, Min: 300, Max: 300} {
			checkKernel(t, Kernel(e.real)<<8|Kernel(op), e.size, rounds, draw, func(dst, a, b []byte) {
				copy(dst, e.encode(e.apply(op, e.decode(a), e.decode(b))))
			})
		}
		drawComplex := func(r *rand.Rand) []byte { return slices.Concat(draw(r), draw(r)) }
		for _, op := range []Op{Sum, Prod} {
			checkKernel(t, Kernel(e.complex)<<8|Kernel(op), 2*e.size, 100, drawComplex, func(dst, x, y []byte) {
				a, b, c, d := e.decode(x), e.decode(x[e.size:]), e.decode(y), e.decode(y[e.size:])
				re, im := e.apply(Sum, a, c), e.apply(Sum, b, d)
				if op == Prod {
					re = e.apply(Sum, e.apply(Prod, a, c), e.apply(Prod, e.apply(Prod, b, d), big.NewFloat(-1)))
					im = e.apply(Sum, e.apply(Prod, a, d), e.apply(Prod, b, c))
				}
				copy(dst, slices.Concat(e.encode(re), e.encode(im)))
			})
		}
	}
}

func TestSpecialValues(t *testing.T) {
	values := []float64{0, math.Copysign(0, -1), 1, -1, math.Inf(1), math.Inf(-1), math.NaN()}
	for _, e := range []encoding{half, single, double, extended, quad} {
		for _, x := range values {
			for _, y := range values {
				for op, want := range map[Op]float64{Sum: x + y, Prod: x * y, Min: min(x, y), Max: max(x, y)} {
					escaped = slices.Concat(e.member(x), e.member(y))
					at := raw.Addr(&escaped[0])
					(Kernel(e.real)<<8 | Kernel(op)).Apply(at, at, at+uintptr(e.size), 1)
					if got := e.decode(escaped); !slices.Equal(e.encode(got), e.member(want)) {
						t.Errorf("precision %d: %v of %v and %v = %v", e.prec, op, x, y, got)
					}
				}
			}
		}
	}
}
