package engine

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// mostSkips bounds how many polls in a row shared memory may keep to itself.
const mostSkips = 16

// network is the engine's state for its wires.
type network struct {
	on      bool
	wires   vector[wire]
	unread  raw.Ref[control]
	polls   uint32
	wroteAt int64 // when any wire was last written to in a burst
	skips   int
	parts   vector[Exposure] // of windows that wires can reach; nil where one has been withdrawn

	partsInUse int // no slot below this is nil

	epoll   int
	sockets int     // in the epoll set
	inbox   uintptr // where they are read to

	fabric      Fabric
	hasFabric   bool
	fabricFD    int  // or -1
	fabricArmed bool // a sleeper counts on its descriptor

	// What is left to the background goroutine:
	summons   atomic.Uint32 // a futex word: 1 if there is news for it
	errands   queue         // wires to connect, or to report as lost
	unwatched int           // requests that should advance while the program computes
	armed     bool          // it is looking out for a program that has stopped polling
	wanted    uint32        // counts the calls of arm
	floatMode uint64
	ticks     uint32
	helping   bool // it answers the doorbell

	carrier Carrier
	excused bool // every rank is finishing, so none is missed

	guestGone func(peer int32, why error)

	// For the rank's note:
	outsiders  int    // guests that are connected, and calls of Await
	localMoves uint64 // polls in which something moved before they came to the network
	departing  bool
}

// pollNetwork is the part of a poll that takes system calls.
func (e *Engine) pollNetwork(until *Request) bool {
	n := &e.net
	n.skips++
	if until != nil && until.Done() && n.skips < mostSkips {
		return false
	}
	n.polls, n.skips = n.polls+1, 0
	moved := n.sockets > 0 && e.pollSockets()
	if n.hasFabric && e.fabricPoll() {
		moved = true
	}
	for more := moved; more; { // no answer may be held back for a later poll
		e.settle()
		more = e.busy.n > 0 && e.flushBusy() && e.ready.head != 0
	}
	return moved
}

// lose ends a wire. Its requests stay as they are, since the job is about to end.
func (e *Engine) lose(w *wire, fault uintptr) {
	if w.state == gone {
		return
	}
	if w.state == onSocket {
		e.dropSocket(w)
		if w.guest {
			e.net.outsiders--
		}
	}
	w.state, w.fault = gone, fault
	if fault != 0 {
		e.sendOnErrand(w)
	}
	e.announce()
	e.node.ring(e.node.own.Ptr()) // a sleeper may be waiting for room on it
}

func (e *Engine) sendOnErrand(w *wire) {
	if !w.errand {
		w.errand = true
		e.net.errands.push(&w.chain)
		e.net.summon()
		if e.net.helping {
			e.node.ring(e.node.own.Ptr())
		}
	}
}

func (n *network) summon() {
	if n.summons.Swap(1) == 0 {
		futexWakeOne(&n.summons)
	}
}

// arm has the background goroutine take over if the program now stops polling.
func (n *network) arm() {
	n.wanted++
	if !n.armed {
		n.armed = true
		n.summon()
	}
}

// leaveRunning marks a request that has been started for a caller who will not wait at once.
// A short receive needs no help: its message comes whole, and can wait in the kernel.
func (e *Engine) leaveRunning(r *Request) {
	if !r.Done() && (r.mode != Receive || r.data.size > eagerLimit || r.phase != posted) {
		r.unwatched = true
		e.net.unwatched++
		e.net.arm()
	}
}

func (e *Engine) needsHelp() bool { return e.net.unwatched > 0 || e.busy.n > 0 }

// Flush sends what has been held back to share a packet, for a wait that has no need to poll.
func (e *Engine) Flush() {
	if e.busy.n > 0 && e.net.on {
		e.flushBusy()
		e.settle()
	}
}
