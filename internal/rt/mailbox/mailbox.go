// Package mailbox carries small RMA operations between the ranks of a node. A target that spins in a wait can
// access a few bytes of its own memory for an origin several times as fast as the kernel can. The origin withdraws an
// operation that the target does not begin at once, and uses the kernel, so it never waits for the target to call MPI.
//
// The origin calls [Origin.Try], and the target [Mailbox.Serve]. The package is restricted Go.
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
	lock atomic.Uint32 // held by the origin that uses the mailbox
	_    [2*cpu.CacheLine - 4]byte
	// The rest is one cache line.
	state    atomic.Uint32
	code     rmaop.Code
	resultAt uint8 // the offset of the result in the payload, or noResult
	size     uint16
	addr     uintptr     // the address in the target's process
	payload  [Limit]byte // the data, the compare value and the result, as far as the operation has them
}

// A Mailbox must fit in its place.
const _ = uint(len(node.RankBlock{}.Mailbox) - int(unsafe.Sizeof(Mailbox{})))

// The states of a mailbox.
const (
	empty = iota
	posted
	begun
	announced // empty, but the target has been woken for operations to come
)

// Limit is the size of a mailbox's payload.
const Limit = cpu.CacheLine - 16

const noResult = Limit

// Times are in cpu.Ticks.
const (
	timeout           = 4000 // an origin waits this long for the target to begin
	skipsAfterTimeout = 32   // after a timeout, this many operations do not try the mailbox
	// A sleeping target is woken once denseCount operations in a row have come at most denseGap apart.
	denseGap   = 25_000
	denseCount = 16
)

// Of returns a rank's mailbox.
func Of(b *node.RankBlock) *Mailbox { return raw.At[Mailbox](raw.Addr(&b.Mailbox)) }

// Pending reports whether the target should call Serve. That counts as progress, and so keeps it spinning.
func (m *Mailbox) Pending() bool { return m.state.Load() != empty }

// Serve applies the posted operation, and reports whether there still was one.
func (m *Mailbox) Serve() bool {
	if !m.state.CompareAndSwap(posted, begun) {
		m.state.CompareAndSwap(announced, empty)
		return false
	}
	// The origin polls this cache line. If it gets the line back before the release below, that costs a further round trip.
	var u rmaop.Update
	u.Code = m.code
	u.Size = int(m.size)
	u.Data = raw.Addr(&m.payload)
	u.Compare = u.Data + uintptr(u.Size)
	if m.resultAt != noResult {
		u.Result = u.Data + uintptr(m.resultAt)
	}
	u.Apply(m.addr)
	cpu.Release(&m.state)
	return true
}

// Origin sends operations to one target. It needs no lock, since its counts are only heuristics.
type Origin struct {
	node   raw.Ref[node.Node]
	target raw.Ref[node.RankBlock]
	skips  int    // how many more operations are not to try the mailbox
	dense  int    // how many operations in a row have found the target asleep
	last   uint64 // when the last of those came
}

// To returns an Origin for a peer on this node.
func To(n *node.Node, peer int32) Origin {
	return Origin{node: raw.RefTo(n), target: raw.RefTo(n.Block(n.IndexOf(peer)))}
}

// Try reports whether the target has applied u at its address addr. If not, it never will.
// It refuses the code Combine, so that a result never depends on the target's floating-point mode.
func (o *Origin) Try(u *rmaop.Update, addr uintptr) bool {
	need, resultAt := u.Code.OperandSize(u.Size), noResult
	if u.Result != 0 {
		resultAt = need
		need += u.Size
	}
	if u.Code == rmaop.Combine || need > Limit {
		return false
	}
	m := Of(o.target.Ptr())
	acquired := o.targetMaySpin() && m.lock.CompareAndSwap(0, 1)
	if !acquired {
		return false
	}
	m.code = u.Code
	m.resultAt = uint8(resultAt)
	m.size = uint16(u.Size)
	m.addr = addr
	payload := raw.Addr(&m.payload)
	if u.Code != rmaop.NoOp {
		raw.CopyShort(payload, u.Data, u.Size)
	}
	if u.Code == rmaop.CompareAndSwap {
		raw.CopyShort(payload+uintptr(u.Size), u.Compare, u.Size)
	}
	m.state.Store(posted)
	served := m.await()
	if !served {
		o.skips = skipsAfterTimeout
	} else if u.Result != 0 {
		raw.CopyShort(u.Result, payload+uintptr(resultAt), u.Size)
	}
	cpu.Release(&m.lock)
	return served
}

// await waits until the target has applied the posted operation, or withdraws the operation after the timeout and reports false.
func (m *Mailbox) await() bool {
	for began := cpu.Ticks(); ; cpu.Pause() {
		switch state, waited := m.state.Load(), cpu.Ticks()-began; {
		case state == empty, state == announced:
			return true
		case waited < timeout:
		case state == posted:
			if withdrawn := m.state.CompareAndSwap(posted, empty); withdrawn {
				return false
			}
		case waited < node.MinTimeSlice: // the target has begun, and lost its CPU
			sys.Yield()
		default: // it has been stopped, which is too rare to be worth a wake-up after every operation
			sys.FutexWait(&m.state, begun, 1e6)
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
