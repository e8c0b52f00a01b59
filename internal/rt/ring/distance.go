package ring

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
)

// Between chiplets or sockets, a cache line takes longer to come from the other core than from memory, and longer still
// to be taken back. So the writer sends long payloads to such a distant reader through memory, by non-temporal stores.
// Ranks move, so it times its loads of the reader's count, which the reader has just written, about once a lap of the ring.

const (
	// minNonTemporal is the shortest payload that gains more by those stores than their fence costs.
	minNonTemporal = 2 << 10
	// A load is often fast only because the processor has prefetched its line, and seldom slow by chance.
	slowWeight = 3 // against 1 for a fast load
	maxScore   = 4 * slowWeight
)

// Distance is the writer's estimate of whether the reader is distant.
type Distance struct {
	distant bool
	score   int // the estimate changes when this reaches 0 or maxScore
}

// Count takes in a load of a line that the reader has written.
func (d *Distance) Count(slow bool) {
	if slow {
		d.score = min(d.score+slowWeight, maxScore)
	} else {
		d.score = max(d.score-1, 0)
	}
	d.distant = d.score == maxScore || d.distant && d.score > 0
}

// loadDataRead looks at the reader's count again.
func (w *writer) loadDataRead() {
	// The address is computed, since the test of a pointer for nil would fetch the line.
	low, slow := cpu.TimedLoad(uintptr(w.control) + unsafe.Offsetof(control{}.dataRead))
	if low != uint32(w.dataRead) {
		w.Count(slow)
	}
	w.dataRead = w.control.Ptr().dataRead.Load()
}

// BypassesCache reports whether a payload of n bytes goes through memory.
func (d *Distance) BypassesCache(n int) bool { return d.distant && n >= minNonTemporal }

// fill writes n bytes of b, from offset on, to a payload.
//
//tutti:inline
func (p *Pair) fill(payload uintptr, b *buffer.Buffer, offset, n int) {
	switch {
	case !p.out.BypassesCache(n):
		b.Read(payload, offset, n)
		return
	case b.Layout() == nil:
		cpu.CopyNonTemporal(payload, b.Addr()+uintptr(offset), n)
	default:
		for at := 0; at < n; at += buffer.BounceSize {
			size := min(n-at, buffer.BounceSize)
			b.Read(p.bounce, offset+at, size)
			cpu.CopyNonTemporal(payload+uintptr(at), p.bounce, size)
		}
	}
	cpu.FenceNonTemporal()
}
