package cpu

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

var from, to = make([]byte, 40<<10), make([]byte, 40<<10)

func TestCopyTouchesOnlyItsRange(t *testing.T) {
	_, _ = rand.NewChaCha8([32]byte{}).Read(from) // it never fails
	want := make([]byte, len(to))
	for _, first := range []int{0, LongCopy - 2, 32 << 10} {
		for n := first; n < first+200; n++ {
			for dst := range 64 {
				src := rand.IntN(64)
				clear(to)
				clear(want)
				copy(want[dst:], from[src:][:n])
				Copy(raw.Addr(&to[dst]), raw.Addr(&from[src]), n)
				if !bytes.Equal(to, want) {
					t.Fatalf("%d bytes from offset %d to offset %d", n, src, dst)
				}
			}
		}
	}
}

func TestCopyNonTemporalTouchesOnlyItsRange(t *testing.T) {
	_, _ = rand.NewChaCha8([32]byte{}).Read(from) // it never fails
	want, dst := make([]byte, len(to)), CacheLine+int(-raw.Addr(&to[0])%CacheLine)
	for n := range 5 * CacheLine {
		src := rand.IntN(64)
		clear(to)
		clear(want)
		copy(want[dst:], from[src:][:n])
		CopyNonTemporal(raw.Addr(&to[dst]), raw.Addr(&from[src]), n)
		FenceNonTemporal()
		if !bytes.Equal(to, want) {
			t.Fatalf("%d bytes from offset %d", n, src)
		}
	}
}

var timedWord uint32 = 0x89abcdef

func TestTimedLoadReturnsTheWordAndFindsTheCacheFast(t *testing.T) {
	for range 1000 {
		if word, slow := TimedLoad(raw.Addr(&timedWord)); word != timedWord {
			t.Fatalf("loaded %#x", word)
		} else if !slow {
			return
		}
	}
	t.Error("every load was slow")
}
