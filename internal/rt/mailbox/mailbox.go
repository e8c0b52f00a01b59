// Package mailbox carries small one-sided operations between the ranks of a node. A target that spins in a wait can
// touch a few bytes of its own memory for an origin several times as fast as the kernel can. The origin takes back an
// operation that is not begun at once, and uses the kernel, so it never waits for the target to make an MPI call.
package mailbox

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/node"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// Mailbox holds one operation at a time, in the target's control block.
type Mailbox struct {
	lock  atomic.Uint32 // among the origins
	_     [2*cpu.CacheLine - 4]byte
	state atomic.Uint32
	op    Op
	size  uint16
	addr  uintptr
	data  [Limit]byte
}

const _ = uint(len(node.RankBlock{}.Mailbox) - int(unsafe.Sizeof(Mailbox{})))

// The states of a mailbox.
const (
	empty = iota
	posted
	begun
	announced // empty, but the target has been woken for operations to come
)

// Op is what to do with the bytes.
type Op uint16

// The operations. FetchAndAdd is for one integer.
const (
	Get Op = iota
	Put
	FetchAndAdd
)

// Limit is the most bytes in an operation.
const Limit = cpu.CacheLine - 16

// Times are in cpu.Ticks.
const (
	timeout      = 4000
	skipsAfterIt = 32 // operations that are not tried after a timeout
	// A sleeping target is woken for operations that come this often, so many times in a row.
	denseGap, denseCount = 25_000, 16
)

// Of returns a rank's mailbox.
func Of(b *node.RankBlock) *Mailbox { return raw.At[Mailbox](raw.Addr(&b.Mailbox)) }

// Pending reports whether the target should call Serve. That counts as progress, and so keeps it spinning.
func (m *Mailbox) Pending() bool { return m.state.Load() != empty }

// Serve carries out the posted operation, and reports whether there still was one.
func (m *Mailbox) Serve() bool {
	if !m.state.CompareAndSwap(posted, begun) {
		m.state.CompareAndSwap(announced, empty)
		return false
	}
	switch data, n := raw.Addr(&m.data), int(m.size); m.op {
	case Get:
		rmaop.Copy(data, m.addr, n)
	case Put:
		rmaop.Copy(m.addr, data, n)
	case FetchAndAdd:
		rmaop.Add(m.addr, data, data, n)
	}
	cpu.Release(&m.state)
	return true
}

// Origin sends operations to one target. It needs no lock: its counts are only advice.
type Origin struct {
	node   raw.Ref[node.Node]
	target raw.Ref[node.RankBlock]
	skips  int // operations that are not to be tried
	dense  int // operations in a row that have found the target asleep
	last   uint64
}

// To returns an Origin for a peer that shared memory leads to.
func To(n *node.Node, peer int32) Origin {
	return Origin{node: raw.RefTo(n), target: raw.RefTo(n.Block(n.IndexOf(peer)))}
}

// Try reports whether the target has carried out an operation on its n bytes at addr. If not, it never will.
// The operand is at from, and any result goes to to.
func (o *Origin) Try(op Op, addr, from, to uintptr, n int) bool {
	m := Of(o.target.Ptr())
	if n > Limit || !o.targetMaySpin() || !m.lock.CompareAndSwap(0, 1) {
		return false
	}
	m.op, m.size, m.addr = op, uint16(n), addr
	if op != Get {
		rmaop.Copy(raw.Addr(&m.data), from, n)
	}
	m.state.Store(posted)
	served := m.await()
	if !served {
		o.skips = skipsAfterIt
	} else if op != Put {
		rmaop.Copy(to, raw.Addr(&m.data), n)
	}
	cpu.Release(&m.lock)
	return served
}

func (m *Mailbox) await() bool {
	for began := cpu.Ticks(); ; cpu.Pause() {
		switch state, waited := m.state.Load(), cpu.Ticks()-began; {
		case state == empty, state == announced:
			return true
		case waited < timeout:
		case state == begun && waited < node.MinTimeSlice: // the target has lost its CPU
			sys.Yield()
		case state == begun: // or been stopped, which is too rare to be worth a wake-up after every operation
			sys.FutexWait(&m.state, begun, 1e6)
		case m.state.CompareAndSwap(posted, empty):
			return false
		}
	}
}

// targetMaySpin reports whether an operation is worth posting. It wakes a sleeping target if operations are frequent and a CPU is idle.
func (o *Origin) targetMaySpin() bool {
	n, target := o.node.Ptr(), o.target.Ptr()
	if target.Sleeper() != node.Program {
		o.skips = max(o.skips, 0) - 1
		return o.skips < 0 && n.IdleCPUs() >= 0
	}
	now := cpu.Ticks()
	o.dense++
	if now-o.last > denseGap {
		o.dense = 0
	}
	o.last = now
	if o.dense >= denseCount && n.IdleCPUs() > 0 {
		o.dense = 0
		Of(target).state.CompareAndSwap(empty, announced)
		n.Wake(target)
	}
	return false
}
