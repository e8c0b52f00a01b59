package datatype

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

func TestQueriesMatchTheTypeMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			checkQueries(t, drawModel(t, between(t, 0, 4)))
		}
	})
}

func checkQueries(t *rapid.T, m model) {
	one := m.addresses(1)
	lb, ub := m.bounds()
	want := [5]int{len(one), lb, ub - lb}
	if len(one) > 0 {
		want[3], want[4] = slices.Min(one), slices.Max(one)+1-slices.Min(one)
	}
	if got := [5]int{m.Size(), m.LB(), m.Extent(), m.TrueLB(), m.TrueExtent()}; got != want {
		t.Fatalf("size, lb, extent, true lb, true extent = %v, want %v", got, want)
	}
	for count := range 3 {
		dense := true
		for i, at := range m.addresses(count) {
			dense = dense && at == m.TrueLB()+i
		}
		if m.Dense(count) != dense {
			t.Fatalf("Dense(%d) = %v", count, !dense)
		}
	}
	at := 0
	for i, e := range slices.Concat(m.entries, m.entries) {
		if got, err := m.Bytes(i); got != at || err != nil {
			t.Fatalf("Bytes(%d) = %d, %v, want %d", i, got, err, at)
		}
		for _, extra := range []int{0, e.size - 1} {
			if n, whole := m.Elements(at + extra); n != i || whole != (extra == 0) {
				t.Fatalf("Elements(%d) = %d, %v, want %d, %v", at+extra, n, whole, i, extra == 0)
			}
		}
		at += e.size
	}
}

func TestPackingMatchesTheTypeMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			m := drawModel(t, between(t, 0, 4))
			count := between(t, 1, 4)
			if m.Size() < 300 && max(m.stride(), -m.stride()) < 3000 && rapid.Bool().Draw(t, "tiles") {
				count = between(t, 1, 200)
			}
			checkPacking(t, m.Type, m.addresses(count), rapid.Uint64().Draw(t, "seed"))
		}
	})
}

// Each size of run takes its own inner loop, in each form of node.
func TestPackingOfEveryShortRun(t *testing.T) {
	const count = 2*tileCount + 7
	for size := 1; size <= shortRun+2; size++ {
		gappy := must(Hindexed([]int{size, 1}, []int{2, 0}, Byte))
		var lengths, displs, strided, table, list, nested []int
		for i := range count {
			disp := 80*(i*37%count) + i%3
			lengths, displs = append(lengths, size+i%2), append(displs, disp)
			for b := range size {
				strided, table = append(strided, b-80*i), append(table, disp+b)
				nested = append(nested, disp+2+b)
			}
			nested = append(nested, disp)
			for b := range lengths[i] {
				list = append(list, disp+b)
			}
		}
		checkPacking(t, must(Vector(count, size, -80, Byte)), strided, 1)
		checkPacking(t, must(IndexedBlock(size, displs, Byte)), table, 2)
		checkPacking(t, must(Indexed(lengths, displs, Byte)), list, 3)
		checkPacking(t, must(HindexedBlock(1, displs, gappy)), nested, 4)
	}
}

// escaped keeps buffers on the heap, where their addresses hold.
var escaped [][]byte

func noise(random *rand.ChaCha8, n int) []byte {
	b := make([]byte, n)
	_, _ = random.Read(b)
	escaped = append(escaped, b)
	return b
}

// checkPacking moves the stream whole, then in random chunks, comparing all the memory around it too.
func checkPacking(t rapid.TB, typ *Type, addresses []int, seed uint64) {
	if len(addresses) == 0 {
		return
	}
	const guard = 80
	source := rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)})
	random := rand.New(source)
	origin := guard - slices.Min(addresses)
	escaped = nil
	mem := noise(source, origin+slices.Max(addresses)+guard)
	base := raw.Addr(&mem[0]) + uintptr(origin)

	for _, chunk := range []int{0, len(addresses), len(addresses)/8 + 1} {
		for skip, n := 0, len(addresses); skip < len(addresses); skip += n {
			if chunk > 0 {
				n = random.IntN(min(chunk, len(addresses)-skip) + 1)
			}
			buf := noise(source, n+2*guard)
			want := slices.Clone(buf)
			for i, at := range addresses[skip : skip+n] {
				want[guard+i] = mem[origin+at]
			}
			typ.Pack(raw.Addr(&buf[guard]), base, skip, n)
			if !bytes.Equal(buf, want) {
				t.Fatalf("Pack of %d bytes from %d of %d is wrong", n, skip, len(addresses))
			}

			// Bytes that the map names twice get the same value, since the order of writes is free.
			want = slices.Clone(mem)
			for i, at := range addresses[skip : skip+n] {
				buf[guard+i], want[origin+at] = ^mem[origin+at], ^mem[origin+at]
			}
			typ.Unpack(base, raw.Addr(&buf[guard]), skip, n)
			if !bytes.Equal(mem, want) {
				t.Fatalf("Unpack of %d bytes from %d of %d is wrong", n, skip, len(addresses))
			}
		}
	}
}
