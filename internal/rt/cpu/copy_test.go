package cpu

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

var from, to = make([]byte, 40<<10), make([]byte, 40<<10)

func TestCopyTouchesOnlyItsRange(t *testing.T) { checkCopy(t, Copy, 0, 8<<10-2, 32<<10) }

func TestCopyAroundTouchesOnlyItsRange(t *testing.T) { checkCopy(t, CopyNonTemporal, 128, 4<<10) }

func checkCopy(t *testing.T, routine func(dst, src uintptr, n int), sizes ...int) {
	_, _ = rand.NewChaCha8([32]byte{}).Read(from) // it never fails
	want := make([]byte, len(to))
	for _, least := range sizes {
		for n := least; n < least+200; n++ {
			for dst := range 64 {
				src := rand.IntN(64)
				clear(to)
				clear(want)
				copy(want[dst:], from[src:][:n])
				routine(raw.Addr(&to[dst]), raw.Addr(&from[src]), n)
				if !bytes.Equal(to, want) {
					t.Fatalf("%d bytes from offset %d to offset %d", n, src, dst)
				}
			}
		}
	}
}
