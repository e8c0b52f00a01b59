package datatype

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

func must(t *Type, err error) *Type {
	if err != nil {
		panic(err)
	}
	return t
}

func both(a *Type, atA int, b *Type, atB int) *Type {
	return must(Struct([]int{1, 1}, []int{atA, atB}, []*Type{a, b}))
}

func TestBounds(t *testing.T) {
	marked := must(Struct([]int{1, 1, 1}, []int{-3, 0, 6}, []*Type{LB, Int, UB}))
	for name, c := range map[string]struct {
		typ        *Type
		lb, extent int
	}{
		"padded struct":       {both(Double, 0, Char, 8), 0, 16},
		"padded from lb":      {both(Char, 1, Double, 8), 1, 16},
		"long double":         {both(LongDouble, 0, Char, 16), 0, 32},
		"unpadded hvector":    {must(Hvector(2, 1, 5, Int)), 0, 9},
		"negative stride":     {must(Vector(3, 1, -2, both(Double, 0, Char, 8))), -64, 80},
		"markers":             {must(Contiguous(2, marked)), -3, 18},
		"lower marker alone":  {both(LB, -3, Int, 0), -3, 7},
		"resized bounds hold": {both(must(Resized(Int, 0, 6)), 0, Double, 16), 0, 6},
		"empty member":        {both(Int, 0, must(Contiguous(0, Int)), 40), 0, 4},
	} {
		if c.typ.LB() != c.lb || c.typ.Extent() != c.extent {
			t.Errorf("%s: lb %d, extent %d, want %d, %d", name, c.typ.LB(), c.typ.Extent(), c.lb, c.extent)
		}
	}
}

func TestBadArguments(t *testing.T) {
	one, two := []int{1}, []int{2}
	block, dflt := []int{DistributeBlock}, []int{DefaultDarg}
	huge := must(Contiguous(1<<62, Byte))
	expect := func(class fault.Class, text string) func(*Type, error) {
		return func(typ *Type, err error) {
			t.Helper()
			if typ != nil || !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
				t.Errorf("got error %v, want %v with %q", err, class, text)
			}
		}
	}
	expect(fault.Count, "-1")(Contiguous(-1, Int))
	expect(fault.Type, "null")(Dup(nil))
	expect(fault.Type, "block 0")(Struct(one, one, []*Type{nil}))
	expect(fault.Arg, "0 types")(Struct(one, one, nil))
	expect(fault.Arg, "-2")(Vector(1, -2, 1, Int))
	expect(fault.Arg, "-2")(IndexedBlock(-2, nil, Int))
	expect(fault.Arg, "-3 of block 0")(Indexed([]int{-3}, one, Int))
	expect(fault.Arg, "1 block lengths for 0")(Hindexed(one, nil, Int))
	expect(fault.Arg, "no dimensions")(Subarray(nil, nil, nil, OrderC, Int))
	expect(fault.Arg, "2 elements from index 1")(Subarray(two, two, one, OrderC, Int))
	expect(fault.Arg, "order 0")(Subarray(two, one, one, 0, Int))
	expect(fault.Arg, "3 processes")(Darray(3, 0, two, block, dflt, two, OrderC, Int))
	expect(fault.Rank, "rank 2")(Darray(2, 2, two, block, dflt, two, OrderC, Int))
	expect(fault.Arg, "do not cover")(Darray(2, 0, []int{3}, block, one, two, OrderC, Int))
	expect(fault.Arg, "distribution 1")(Darray(2, 0, two, one, dflt, two, OrderC, Int))
	expect(fault.Arg, "not positive")(Darray(2, 0, two, block, []int{0}, two, OrderC, Int))

	overflow := expect(fault.ValueTooLarge, "exceed")
	overflow(Contiguous(2, huge))
	overflow(Hvector(4, 1, 0, huge))
	overflow(Vector(2, 1, 1<<61, Double))
	overflow(Hvector(3, 1, math.MinInt, Byte))
	overflow(Hindexed(one, []int{math.MaxInt}, Int))
	overflow(HindexedBlock(1, []int{-1 << 62, 1 << 62}, Int))
	overflow(Resized(Int, math.MaxInt, 1))
	overflow(Subarray([]int{1 << 31, 1 << 31}, []int{1, 1}, []int{0, 0}, OrderC, Double))
	if _, err := Double.Bytes(1 << 61); !errors.Is(err, fault.ValueTooLarge) {
		t.Errorf("Bytes(1<<61): %v", err)
	}
}

func TestContents(t *testing.T) {
	lengths, displs := []int{1, 2}, []int{7, 3}
	typ := must(Indexed(lengths, displs, Int))
	clear(lengths)
	clear(displs)
	combiner, args, types := typ.Contents()
	if combiner != CombinerIndexed || !slices.Equal(args, []int{2, 1, 2, 7, 3}) || !slices.Equal(types, []*Type{Int}) {
		t.Errorf("Contents() = %v, %v, %v", combiner, args, types)
	}
	if dup := must(Dup(Int)); dup.Predefined() || dup.Name() != "" || !Int.Predefined() || Int.Name() != "MPI_INT" {
		t.Error("only the predefined type should have a name")
	}
}

// A regular type far beyond 4 GiB is built and entered anywhere at once.
func TestSeekInHugeType(t *testing.T) {
	const n = 1 << 11
	typ := must(Subarray([]int{n, n, n}, []int{n, n - 1, n - 2}, []int{0, 1, 1}, OrderC, Byte))
	mem, err := unix.Mmap(-1, 0, n*n*n, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Munmap(mem) }()
	last := mem[len(mem)-1<<16:]
	if err := unix.Mprotect(last, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	buf := noise(rand.NewChaCha8([32]byte{}), n)
	typ.Unpack(raw.Addr(&mem[0]), raw.Addr(&buf[0]), typ.Size()-n, n)
	if got, want := last[len(last)-n-3:], slices.Concat(buf[:2], []byte{0, 0}, buf[2:], []byte{0}); !slices.Equal(got, want) {
		t.Error("the last bytes are misplaced")
	}
	if elements, whole := typ.Elements(3 * typ.Size()); elements != 3*n*(n-1)*(n-2) || !whole {
		t.Errorf("Elements = %d, %v", elements, whole)
	}
}

func TestAbsoluteAddresses(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	a, b, buf := noise(random, 4), noise(random, 8), noise(random, 12)
	typ := both(Int, int(raw.Addr(&a[0])), Double, int(raw.Addr(&b[0])))
	if allocs := testing.AllocsPerRun(1, func() { typ.Pack(raw.Addr(&buf[0]), 0, 0, 12) }); allocs != 0 {
		t.Errorf("Pack allocates %v times", allocs)
	}
	if want := slices.Concat(a, b); !slices.Equal(buf, want) {
		t.Errorf("packed %v, want %v", buf, want)
	}
}
