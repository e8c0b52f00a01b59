package engine

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// A rank that spins in a wait can touch a few bytes of its own memory for another several times as fast as the kernel can.
// So it has a hatch, for one such errand at a time. The asker takes back one that is not begun at once, and
// uses the kernel, so it never waits for the rank to make an MPI call.
type hatch struct {
	turn  atomic.Uint32 // among the askers
	_     [2*cacheLine - 4]byte
	state atomic.Uint32
	Errand
	size uint16
	addr uintptr
	data [ErrandLimit]byte
	_    [cacheLine]byte
}

// The states of a hatch.
const (
	unasked = iota
	asked
	begun
	expected // as unasked, but its rank has been woken for errands to come
)

// Errand is what to do with the bytes.
type Errand uint16

// The errands. The last is for one integer.
const (
	ReadBytes Errand = iota
	WriteBytes
	FetchAndAdd
)

// ErrandLimit is the most bytes in one.
const ErrandLimit = cacheLine - 16

// Times are in cpu.Ticks.
const (
	errandPatience = 4000
	errandsSpared  = 32 // after one that was taken back
	// A sleeper is woken for errands that come this often, so many times in a row.
	denseGap, denseErrands = 25_000, 16
)

// runErrand is for a poll that has seen one asked or expected. Either counts as a move, and so keeps the rank spinning.
func (e *Engine) runErrand(h *hatch) {
	if !h.state.CompareAndSwap(asked, begun) {
		h.state.CompareAndSwap(expected, unasked)
		return
	}
	switch data, n := raw.Addr(&h.data), int(h.size); h.Errand {
	case ReadBytes:
		rmaop.Copy(data, h.addr, n)
	case WriteBytes:
		rmaop.Copy(h.addr, data, n)
	case FetchAndAdd:
		rmaop.Add(h.addr, data, data, n)
	}
	cpu.Release(&h.state)
	e.patience = leastPatience // so that occasional errands do not keep the rank awake
}

// Asker gives errands to one rank. It needs no lock: its counts are only advice.
type Asker struct {
	node    raw.Ref[node]
	station raw.Ref[station]
	spared  int // errands that are not to be tried
	dense   int // errands in a row that have found the rank asleep
	last    uint64
}

// Ask reports whether the rank has run an errand on its n bytes at addr. If not, it never will.
func (a *Asker) Ask(errand Errand, addr, from, to uintptr, n int) bool {
	h := &a.station.Ptr().hatch
	if n > ErrandLimit || !a.promising() || !h.turn.CompareAndSwap(0, 1) {
		return false
	}
	h.Errand, h.size, h.addr = errand, uint16(n), addr
	if errand != ReadBytes {
		rmaop.Copy(raw.Addr(&h.data), from, n)
	}
	h.state.Store(asked)
	run := h.await()
	if !run {
		a.spared = errandsSpared
	} else if errand != WriteBytes {
		rmaop.Copy(to, raw.Addr(&h.data), n)
	}
	cpu.Release(&h.turn)
	return run
}

func (h *hatch) await() bool {
	for began := cpu.Ticks(); ; cpu.Pause() {
		switch state, waited := h.state.Load(), cpu.Ticks()-began; {
		case state == unasked, state == expected:
			return true
		case waited < errandPatience:
		case state == begun && waited < leastSlice: // and its rank has lost the CPU
			yieldThread()
		case state == begun: // or been stopped, which is too rare to be worth a wake-up from every errand
			futexSleep(&h.state, begun, 1e6)
		case h.state.CompareAndSwap(asked, unasked):
			return false
		}
	}
}

// promising reports whether the rank may be spinning.
func (a *Asker) promising() bool {
	n, s := a.node.Ptr(), a.station.Ptr()
	if s.asleep.Load() != resting {
		a.spared = max(a.spared, 0) - 1
		return a.spared < 0 && n.lobby.Ptr().awake.Load() <= n.cpus
	}
	now := cpu.Ticks()
	a.dense++
	if now-a.last > denseGap {
		a.dense = 0
	}
	a.last = now
	if a.dense >= denseErrands && n.lobby.Ptr().awake.Load() < n.cpus {
		a.dense = 0
		s.hatch.state.CompareAndSwap(unasked, expected)
		n.ring(s)
	}
	return false
}
