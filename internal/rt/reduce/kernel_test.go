package reduce

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	dt "github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

func TestFor(t *testing.T) {
	dup, _ := dt.Dup(dt.Double)
	derived, _ := dt.Contiguous(1, dt.Int)
	all := []Op{Max, Min, Sum, Prod, Land, Band, Lor, Bor, Lxor, Bxor}
	for typ, want := range map[*dt.Type][]Op{
		dt.Int: all, dt.Char: all, dt.Aint: all,
		dt.Integer:    {Max, Min, Sum, Prod, Band, Bor, Bxor},
		dt.LongDouble: {Max, Min, Sum, Prod}, dup: {Max, Min, Sum, Prod},
		dt.Complex: {Sum, Prod}, dt.CBool: {Land, Lor, Lxor}, dt.Byte: {Band, Bor, Bxor},
		dt.ShortInt: {Minloc, Maxloc},
		dt.Packed:   nil, dt.WChar: nil, dt.Character: nil, dt.LB: nil, derived: nil,
	} {
		var got []Op
		for op := range 256 {
			if For(Op(op), typ) != 0 {
				got = append(got, Op(op))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q takes %v, want %v", typ.Name(), got, want)
		}
	}
}

// escaped keeps a buffer on the heap, where its address holds.
var escaped []byte

// checkKernel compares k with a reference for one element: at many counts,
// unaligned, in place and not, and with the bytes around the result. The
// reference writes over what dst held.
func checkKernel(t *testing.T, k Kernel, extent, rounds int, draw func(*rand.Rand) []byte, reference func(dst, a, b []byte)) {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(k), 1))
	for round := range rounds {
		count, region := round%20, 21*extent+8
		mem := make([]byte, 3*region)
		escaped = mem
		for i := range mem {
			mem[i] = byte(i*131 + round)
		}
		left, right := random.IntN(8), region+random.IntN(8)
		dst := []int{left, right, 2*region + random.IntN(8)}[round%3]
		for i := range count {
			copy(mem[left+i*extent:], draw(random))
			copy(mem[right+i*extent:], draw(random))
		}
		before, want := slices.Clone(mem), slices.Clone(mem)
		for i := range count {
			reference(want[dst+i*extent:][:extent], before[left+i*extent:][:extent], before[right+i*extent:][:extent])
		}
		k.Apply(raw.Addr(&mem[dst]), raw.Addr(&mem[left]), raw.Addr(&mem[right]), count)
		for i := range count {
			if got, want := mem[dst+i*extent:][:extent], want[dst+i*extent:][:extent]; !bytes.Equal(got, want) {
				t.Fatalf("kind %d: %v of %x and %x = %x, want %x", k>>8, Op(k),
					before[left+i*extent:][:extent], before[right+i*extent:][:extent], got, want)
			}
		}
		if !bytes.Equal(mem, want) {
			t.Fatalf("kind %d: %v wrote outside its %d elements", k>>8, Op(k), count)
		}
	}
}

func toInt(b []byte) *big.Int {
	b = slices.Clone(b)
	slices.Reverse(b)
	return new(big.Int).SetBytes(b)
}

func pow2(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

func putInt(dst []byte, x *big.Int) {
	new(big.Int).Mod(x, pow2(8*len(dst))).FillBytes(dst)
	slices.Reverse(dst)
}

// drawBytes favours long runs of zeros and ones, which make carries and ties.
func drawBytes(random *rand.Rand, n int) []byte {
	b, style := make([]byte, n), random.IntN(4)
	for i := range b {
		b[i] = byte(random.Uint32())
		if style < 2 {
			b[i] = byte(-style)
		}
	}
	for range random.IntN(3) {
		b[random.IntN(n)] ^= 1 << random.IntN(8)
	}
	return b
}

func TestIntegers(t *testing.T) { onEachISA(t, checkIntegers) }

func checkIntegers(t *testing.T) {
	signed := []*dt.Type{dt.Int8, dt.Int16, dt.Int32, dt.Int64, dt.Integer16, dt.Logical16}
	for _, typ := range append(signed, dt.Uint8, dt.Uint16, dt.Uint32, dt.Uint64, dt.CBool, dt.Byte) {
		size := typ.Size()
		value := func(b []byte) *big.Int {
			if b[size-1] >= 128 && slices.Contains(signed, typ) {
				return new(big.Int).Sub(toInt(b), pow2(8*size))
			}
			return toInt(b)
		}
		for op := Max; op <= Bxor; op++ {
			if k := For(op, typ); k != 0 {
				checkKernel(t, k, size, 120, func(r *rand.Rand) []byte { return drawBytes(r, size) },
					func(dst, a, b []byte) { putInt(dst, integerOp(op, value(a), value(b))) })
			}
		}
	}
}

func integerOp(op Op, a, b *big.Int) *big.Int {
	if op == Land || op == Lor || op == Lxor {
		a, b = big.NewInt(int64(min(a.BitLen(), 1))), big.NewInt(int64(min(b.BitLen(), 1)))
	}
	switch op {
	case Sum:
		return a.Add(a, b)
	case Prod:
		return a.Mul(a, b)
	case Band, Land:
		return a.And(a, b)
	case Bor, Lor:
		return a.Or(a, b)
	case Bxor, Lxor:
		return a.Xor(a, b)
	case Min:
		return slices.MinFunc([]*big.Int{a, b}, (*big.Int).Cmp)
	}
	return slices.MaxFunc([]*big.Int{a, b}, (*big.Int).Cmp)
}

// A member writes a small number as a member of a pair.
type member func(x float64) []byte

func native[T number](x float64) []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, T(x))
	return b
}

func TestPairs(t *testing.T) {
	for _, c := range []struct {
		kind            dt.Kind
		value, index    member
		indexAt, extent int
		float           bool
	}{
		{dt.ShortInt.Kind(), native[int16], native[int32], 4, 8, false},
		{dt.TwoInt.Kind(), native[int32], native[int32], 4, 8, false},
		{dt.LongInt.Kind(), native[int64], native[int32], 8, 16, false},
		{dt.FloatInt.Kind(), native[float32], native[int32], 4, 8, true},
		{dt.DoubleInt.Kind(), native[float64], native[int32], 8, 16, true},
		{dt.TwoReal.Kind(), native[float32], native[float32], 4, 8, true},
		{dt.TwoDoublePrecision.Kind(), native[float64], native[float64], 8, 16, true},
		{dt.KindFloat80Int32, extended.member, native[int32], 16, 32, true},
		{dt.KindFloat128Int32, quad.member, native[int32], 16, 32, true},
	} {
		values := []float64{-2, -1, 0, 1, 300}
		if c.float {
			values = append(values, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN())
		}
		decode := func(m member, b []byte) float64 {
			return values[slices.IndexFunc(values, func(x float64) bool { return bytes.HasPrefix(b, m(x)) })]
		}
		draw := func(r *rand.Rand) []byte {
			b := drawBytes(r, c.extent)
			copy(b, c.value(values[r.IntN(len(values))]))
			copy(b[c.indexAt:], c.index(values[r.IntN(5)]))
			return b
		}
		for op, best := range map[Op]func(x, y float64) float64{
			Minloc: func(x, y float64) float64 { return min(x, y) },
			Maxloc: func(x, y float64) float64 { return max(x, y) },
		} {
			checkKernel(t, Kernel(c.kind)<<8|Kernel(op), c.extent, 100, draw, func(dst, a, b []byte) {
				x, y := decode(c.value, a), decode(c.value, b)
				i, j := decode(c.index, a[c.indexAt:]), decode(c.index, b[c.indexAt:])
				holds := func(v float64) bool { return v == best(x, y) || math.IsNaN(v) }
				if !holds(x) || holds(y) && j < i {
					x, i = y, j
				}
				copy(dst, c.value(x))
				copy(dst[c.indexAt:], c.index(i))
			})
		}
	}
}
