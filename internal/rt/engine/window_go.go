package engine

import (
	"context"
	"slices"
	"time"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Expose lets other nodes reach a part, which the caller keeps alive, and returns its slot.
// Until Withdraw the background goroutine obeys their orders whenever the program does not poll.
func (e *Engine) Expose(x *Exposure) int {
	n, slot := &e.net, e.net.partsInUse
	for slot < n.parts.n && n.parts.at(slot) != nil {
		slot++
	}
	if slot == n.parts.n {
		n.parts.grow(&e.memory, 1)
	}
	*n.parts.slot(slot) = raw.RefTo(x)
	n.partsInUse = slot + 1
	n.unwatched++
	n.arm()
	e.NoteFloatMode()
	return slot
}

// Withdraw undoes Expose.
func (e *Engine) Withdraw(slot int) {
	*e.net.parts.slot(slot) = 0
	e.net.partsInUse = min(e.net.partsInUse, slot)
	e.net.unwatched--
}

// WaitUpTo is Wait, but may return after limit with the goal not met. Until then the rank does not count as stuck.
func (e *Engine) WaitUpTo(goal Goal, limit time.Duration) error {
	// Setting a timer wakes a thread of Go's, which a short wait is spared.
	for end := nanotime() + leastPatience; !e.met(goal) && e.contenders.Load() == 0 && nanotime() < end; {
		if err := e.Progress(); err != nil {
			return err
		}
	}
	if e.met(goal) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	e.noting.timed++
	_ = e.Wait(ctx, goal) // its only other error is the context's
	e.noting.timed--
	return e.halted
}

// SignalEvent wakes the callers that wait for any event, since one of the caller's own has happened.
func (e *Engine) SignalEvent() { e.announce() }

// SharedFile returns the descriptor of the node's. It needs no lock.
func (e *Engine) SharedFile() int { return e.node.fd }

// Locate reports whether a peer shares that file, and whether its messages go through it. It needs no lock.
func (e *Engine) Locate(peer int32) (shares, near bool) {
	_, shares = slices.BinarySearch(e.node.members, peer)
	return shares, e.node.indexOf(int(peer)) >= 0
}

// ProcessOf returns the process of a peer that is near, or 0 if the kernel does not let this one reach its memory.
func (e *Engine) ProcessOf(peer int32) int32 {
	if l := e.link(peer); e.reachable(l) {
		return l.station.Ptr().pid
	}
	return 0
}

// OpenHatch has the rank run errands from now on.
func (e *Engine) OpenHatch() { e.hatchOpen = true }

// AskerOf is for a peer that is near.
func (e *Engine) AskerOf(peer int32) Asker {
	return Asker{node: raw.RefTo(&e.node), station: e.link(peer).station}
}

// Run returns the address of d's bytes, if they are in one run.
func (d Data) Run() (uintptr, bool) { return d.addr, d.layout == 0 }

// Write unpacks n bytes at src into d, from offset on. It needs no lock.
func (d *Data) Write(src uintptr, offset, n int) { d.write(src, offset, n) }
