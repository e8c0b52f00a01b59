package buffer

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"testing"

	"pgregory.net/rapid"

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

func TestStorePolicyWritesTheSameBytesInEveryState(t *testing.T) {
	memory, buffers := nodetest.Arena(t), shapes(t)
	got, want := nodetest.Mapped[[2 * longest]byte](t), nodetest.Mapped[[2 * longest]byte](t)
	rapid.Check(t, func(t *rapid.T) {
		p := StorePolicy{nonTemporal: rapid.Bool().Draw(t, "nonTemporal"), written: rapid.SampledFrom([]int{0, trialEvery}).Draw(t, "written")}
		n, offset, at := rapid.IntRange(MinNonTemporal-1, longest).Draw(t, "n"), rapid.IntRange(0, 99).Draw(t, "offset"), rapid.IntRange(0, 99).Draw(t, "at")
		b := rapid.SampledFrom(buffers).Draw(t, "buffer")
		clear(got[:])
		clear(want[:])
		b.Read(raw.Addr(&want[at]), offset, n)
		p.Pack(raw.Addr(&got[at]), b.Part(offset, n), memory)
		if !bytes.Equal(got[:], want[:]) {
			t.Fatal("the bytes differ")
		}
	})
}

func TestStorePolicyChangesAfterTwoTrialsInARow(t *testing.T) {
	var p StorePolicy
	for i, step := range [][2]bool{{true, false}, {false, false}, {true, false}, {true, true}, {false, true}, {false, false}} {
		p.record(step[0])
		if p.nonTemporal != step[1] {
			t.Fatalf("after trial %d, nonTemporal is %t", i, p.nonTemporal)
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
