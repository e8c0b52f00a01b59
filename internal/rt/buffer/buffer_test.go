package buffer

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/node/nodetest"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

const longest = 20 << 10

// shapes returns a contiguous buffer and one with gaps, over random bytes.
func shapes(t *testing.T) []Buffer {
	memory := nodetest.Mapped[[4 * longest]byte](t)
	_, _ = rand.NewChaCha8([32]byte{}).Read(memory[:]) // it never fails
	gaps, err := datatype.Vector(longest/8, 2, 3, datatype.Int64)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { runtime.KeepAlive(gaps) })
	return []Buffer{Bytes(raw.Addr(memory), 2*longest), Of(raw.Addr(memory), 1, gaps)}
}

func TestCopyBetweenAnyTwoLayouts(t *testing.T) {
	memory := nodetest.Arena(t)
	got, want := nodetest.Mapped[[longest]byte](t), nodetest.Mapped[[longest]byte](t)
	for _, src := range shapes(t) {
		for _, dst := range shapes(t) {
			from, to := src.Part(5, longest), dst.Part(3, longest)
			Copy(to, from, memory)
			from.Read(raw.Addr(want), 0, longest)
			to.Read(raw.Addr(got), 0, longest)
			if *got != *want {
				t.Errorf("a copy from %+v to %+v differs", from, to)
			}
		}
	}
}

func TestPartsKeepTheirKind(t *testing.T) {
	got, want := nodetest.Mapped[[100]byte](t), nodetest.Mapped[[100]byte](t)
	for _, b := range shapes(t) {
		part := b.In(Managed).Part(300, 1000).Part(7, 100)
		part.Read(raw.Addr(got), 0, 100)
		b.Read(raw.Addr(want), 307, 100)
		if part.Kind() != Managed || part.Plain() || *got != *want {
			t.Errorf("a part of managed memory is %+v", part)
		}
	}
}
