package rmaop

import (
	"bytes"
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

//go:noinline
func onHeap[T any](n int) []T { return make([]T, n) }

func TestRangeSetCovers(t *testing.T) {
	var s RangeSet
	for _, r := range []Run{{At: 20, Size: 10}, {At: 40, Size: 5}, {At: 10, Size: 10}} {
		s.Add(r)
	}
	for at := range 50 {
		for size := 1; size < 40; size++ {
			want := at >= 10 && at+size <= 30 || at >= 40 && at+size <= 45
			if got := s.covers(Run{At: at, Size: size}); got != want {
				t.Errorf("%d bytes at %d: got %t", size, at, got)
			}
		}
	}
}

func (n *node) depth() int {
	if n == nil {
		return 0
	}
	return 1 + max(n.left.depth(), n.right.depth())
}

func TestRangeSetStaysShallow(t *testing.T) {
	const count = 1 << 15
	for _, step := range []int{1, count - 1, 12347} { // rising, falling and scattered
		var s RangeSet
		at := func(i int) int { return 4 * (i * step % count) }
		for i := range count {
			s.Add(Run{At: at(i), Size: 2})
		}
		for i := 0; i < count; i += 2 {
			s.Remove(at(i))
		}
		for i := range count {
			if kept := s.Containing(at(i)+1).Size > 0; kept != (i%2 == 1) || s.Remove(at(i)+1) {
				t.Fatalf("step %d: range %d is there: %t", step, i, kept)
			}
		}
		if depth := s.root.depth(); depth > 100 {
			t.Errorf("step %d: the tree has %d levels", step, depth)
		}
	}
}

// Whatever comes from the network, an operation that passes the checks touches nothing but its part and its result.
func FuzzOperations(f *testing.F) {
	for _, h := range []Header{
		{Code: NoOp}, {Code: Replace}, {Code: AddInteger}, {Code: CompareAndSwap},
		{Code: Combine, Kernel: reduce.For(reduce.Sum, datatype.Double)},
		{Code: Combine, Kernel: reduce.For(reduce.Maxloc, datatype.ShortInt)},
		{Code: Combine, Kernel: reduce.For(reduce.Maxloc, datatype.LongDoubleInt)},
	} {
		for _, at := range []int{-1, 0, 4, 5} {
			runs, data := onHeap[Run](1), bytes.Repeat([]byte{7}, 120)
			runs[0] = Run{At: at, Size: 60}
			h.Runs, h.Bytes = 1, 60
			h.Fetch = true
			o, encoded := Operation{h, raw.Addr(&runs[0]), raw.Addr(&data[0])}, onHeap[byte](h.Size())
			o.Encode(raw.Addr(&encoded[0]))
			f.Add(encoded)
		}
	}
	scratch, result := onHeap[byte](ScratchSize), onHeap[byte](MaxBytes+64)
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var o Operation
		memory, given := onHeap[byte](192), append(onHeap[byte](8), encoded...)
		part := Part{Base: raw.Addr(&memory[64]), Size: 64}
		if !o.Decode(raw.Addr(&given[0])+8, len(encoded)) || o.Code > CompareAndSwap || part.Outside(&o) != nil {
			return
		}
		clear(result)
		part.Apply(&o, raw.Addr(&result[0]), raw.Addr(&scratch[0]))
		if slices.Max(slices.Concat(memory[:64], memory[128:], result[o.Bytes:])) != 0 || !bytes.Equal(given[8:], encoded) {
			t.Errorf("%+v wrote outside its part and its result", o.Header)
		}
	})
}
