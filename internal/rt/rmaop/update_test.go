package rmaop

import (
	"bytes"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

func TestAddIntegerMatchesTheKernel(t *testing.T) {
	for _, basic := range []*datatype.Type{datatype.Int8, datatype.Uint16, datatype.Int32, datatype.Uint64} {
		if code, _, defined := ForOp(reduce.Sum, basic, basic.Size()); code != AddInteger || !defined {
			t.Errorf("the sum of one %s has code %d", basic.Name(), code)
		}
		apply := func(u Update) []byte {
			memory := onHeap[byte](48)
			for i := range memory {
				memory[i] = byte(200 + i) // every byte carries
			}
			u.Size = basic.Size()
			u.Data, u.Result = raw.Addr(&memory[16]), raw.Addr(&memory[32])
			u.Apply(raw.Addr(&memory[1]))
			return memory
		}
		got, want := apply(Update{Code: AddInteger}), apply(Update{Code: Combine, Kernel: reduce.For(reduce.Sum, basic)})
		if !bytes.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", basic.Name(), got, want)
		}
	}
	for basic, count := range map[*datatype.Type]int{datatype.Int32: 2, datatype.Double: 1} {
		if code, _, _ := ForOp(reduce.Sum, basic, count*basic.Size()); code != Combine {
			t.Errorf("the sum of %d %s has code %d", count, basic.Name(), code)
		}
	}
}
