package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/device"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/ring"
	"github.com/tutti-mpi/tutti/internal/rt/shmcoll"
)

// run is a plan being interpreted. This is the only code that executes plans, for every form of every collective.
type run struct {
	engine  raw.Ref[Engine]
	comm    raw.Ref[Comm]
	plan    raw.Ref[plan.Plan]
	view    raw.Ref[shmcoll.View]
	request raw.Ref[Request]    // nil in an inline call that has not had to wait
	call    raw.Ref[Collective] // nil in an inline call
	step    int                 // the next to take
	tag     int32
	// starting says that a blocking caller has yet to wait, so a step may spin briefly for what it needs.
	starting  bool
	mayUnlock bool // runOperator is taking a step
	// inPlaceOnDevice says that the spans may be in device memory.
	inPlaceOnDevice bool
	sparse          bool // empty transfers are left out, as in a v-collective

	item, piece  int // the bytes in an item, and those of them in this pass
	kernel       reduce.Kernel
	operator     raw.Ref[Reduction] // if it is a user's, else nil
	operatorArgs OperatorArgs
	caller       uintptr

	// A step's spans are found by passes. A short call on contiguous data has none; its spans are whole items from these addresses:
	passes   raw.Ref[passes]
	bases    [plan.Buffers]uintptr
	count    int // of elements in an item, in an inline reduction
	tempSize int // of the memory at bases[plan.Temp]

	device raw.Ref[deviceRun] // nil unless the call has a buffer on a device

	timer raw.Ref[Schedule] // that takes the time of this call, or nil
	began uint64
}

//tutti:inline
func (n *run) reset(e *Engine, c *Comm, p *plan.Plan, view raw.Ref[shmcoll.View], tag int32) {
	n.engine, n.comm, n.plan, n.view = raw.RefTo(e), raw.RefTo(c), raw.RefTo(p), view
	n.step, n.tag, n.timer, n.operator = 0, tag, 0, 0
}

// interpret takes steps until the plan is over or must wait. A step that must wait is taken again when the request is runnable.
func (n *run) interpret() {
	p := n.plan.Ptr()
	for {
		for ; n.step < len(p.Steps); n.step++ {
			switch s := &p.Steps[n.step]; s.Op {
			case plan.Send:
				if b := n.own(&s.Src); b.Size() > 0 || !n.sparse {
					n.send(s.Peer, b)
				}
			case plan.Recv:
				if b := n.own(&s.Dst); b.Size() > 0 || !n.sparse {
					n.receive(s.Peer, b)
				}
			case plan.Wait:
				if n.mustAwaitChildren() {
					return
				}
			case plan.Post:
				size := int(s.Src.Count) * n.item
				if n.passes == 0 && size <= shmcoll.InlineLimit && n.view.Ptr().TryPost(s.Dst.Round, p.Synchronizes, n.address(&s.Src), size, n.item) {
					continue
				}
				if !n.post(s) {
					return
				}
			case plan.Await:
				if _, ok := n.source(&s.Src); !ok {
					return
				}
			case plan.Copy:
				src, ok := n.source(&s.Src)
				if !ok {
					return
				}
				if n.passes == 0 && src.Size() < cpu.LongCopy {
					raw.CopyShort(n.address(&s.Dst), src.Addr(), src.Size())
				} else {
					n.copy(&s.Dst, src)
				}
			case plan.Extract:
				n.copyAnywhere(n.passes.Ptr().extract(n.own(&s.Src)))
			case plan.Reduce:
				if !n.reduce(s) {
					return
				}
			case plan.PostShort:
				if !n.postShort(s) {
					return
				}
			case plan.SendLong:
				if b := n.own(&s.Src); b.Size() > p.ShortLimit {
					n.send(s.Peer, b)
				}
			case plan.Fetch:
				if !n.fetch(s) {
					return
				}
			case plan.Overwrite:
				if !n.overwrite(s) {
					return
				}
			}
		}
		if n.mustAwaitChildren() {
			return
		}
		if p.Rounds > 0 {
			n.view.Ptr().EndPass(p.Rounds, p.Synchronizes, n.sparse || n.piece*int(p.Widest) > shmcoll.InlineLimit)
		}
		if n.passes == 0 || !n.nextPass() {
			break
		}
	}
	if n.request != 0 || n.timer != 0 || n.tempSize > 0 || n.operator != 0 {
		n.finish()
	}
}

// own returns a span of one of the rank's own buffers.
//
//tutti:inline
func (n *run) own(s *plan.Span) buffer.Buffer {
	if n.passes != 0 {
		return n.passes.Ptr().resolve(s)
	}
	return buffer.Bytes(n.address(s), int(s.Count)*n.item)
}

// address returns where such a span starts, in an inline call.
func (n *run) address(s *plan.Span) uintptr {
	return n.bases[s.Buffer&3] + uintptr(int(s.First)*n.item)
}

//tutti:inline
func (n *run) copy(to *plan.Span, src buffer.Buffer) {
	dst := n.own(to)
	if src.Size() != dst.Size() {
		n.mismatch(int32(n.comm.Ptr().Rank), src.Size(), dst.Size())
	}
	if n.inPlaceOnDevice {
		n.copyAnywhere(dst, src)
	} else {
		buffer.Copy(dst, src, &n.engine.Ptr().memory)
	}
}

// needRequest returns the run's request, which an inline call gets only now.
func (n *run) needRequest() *Request {
	if n.request == 0 {
		r := n.comm.Ptr().newCollective(n.engine.Ptr(), n.caller)
		r.phase, r.blocking, r.run = running, true, raw.RefTo(n)
		n.request = raw.RefTo(r)
	}
	return n.request.Ptr()
}

// mustAwaitChildren stops the run if it has transfers under way.
//
//tutti:inline
func (n *run) mustAwaitChildren() bool {
	r := n.request.Ptr()
	if r == nil || r.children == 0 {
		return false
	}
	r.phase, n.starting = awaitingChildren, false
	return true
}

func (n *run) send(rank int32, b buffer.Buffer) {
	e, c := n.engine.Ptr(), n.comm.Ptr()
	key := match.Key{Context: c.Context + 1, Source: int32(c.Rank), Tag: n.tag}
	if b.OnDevice() || !e.link(c.Peers[rank]).trySend(key, &b, e.creditLimitFor(collectiveSend)) {
		e.send(n.newChild(collectiveSend, key, rank, b))
	}
}

// receive needs no request if its message has come, or comes while the caller spins.
func (n *run) receive(rank int32, b buffer.Buffer) {
	e, c := n.engine.Ptr(), n.comm.Ptr()
	key := match.Key{Context: c.Context + 1, Source: rank, Tag: n.tag}
	var s Status
	received := false
	switch m := e.unexpected.Find(key); {
	case b.OnDevice():
	case m != nil:
		received = e.tryReceiveUnexpected(asUnexpected(m), &b, &s)
	case n.starting && b.Size() <= ring.EagerLimit && !maySend(n.plan.Ptr().Steps[n.step+1:]):
		received = e.tryReceiveNext(e.link(c.Peers[rank]), key, &b, &s)
	}
	if !received {
		n.starting = false
		e.receive(n.newChild(Receive, key, rank, b))
	} else if s.Sent != s.Room {
		n.mismatch(rank, s.Sent, s.Room)
	}
}

// maySend reports whether a send could come before the next wait, so that the message to be received may depend on it.
func maySend(steps []plan.Step) bool {
	const lookAhead = 8
	for i := 0; i < len(steps) && steps[i].Op != plan.Wait; i++ {
		if steps[i].Op == plan.Send || i == lookAhead {
			return true
		}
	}
	return false
}

func (n *run) newChild(mode Mode, key match.Key, rank int32, b buffer.Buffer) *Request {
	r := n.needRequest()
	child := r.adopt(n.engine.Ptr().requests.get(mode))
	child.Key, child.buffer, child.peer, child.blocking = key, b, n.comm.Ptr().Peers[rank], r.blocking
	child.buffer.Retain()
	return child
}

// reduce reports false if the run must wait: for an operand, or for a waiter to run the user's operator.
func (n *run) reduce(s *plan.Step) bool {
	left, ok := n.source(&s.Src)
	if !ok {
		return false
	}
	right, ok := n.source(&s.Right)
	if !ok {
		return false
	}
	dst, ok := n.source(&s.Dst)
	if !ok {
		return false
	}
	switch size := min(left.Size(), right.Size(), dst.Size()); { // 0 after a mismatch
	case size == 0:
	case n.kernel == 0:
		return n.applyOperator(s, dst.Part(0, size), left.Part(0, size), right.Part(0, size))
	case n.passes == 0 && n.starting:
		n.kernel.Apply(dst.Addr(), left.Addr(), right.Addr(), int(s.Dst.Count)*n.count)
	case n.inPlaceOnDevice:
		n.checkDevice(device.Reduce(n.kernel, dst.Addr(), left.Addr(), right.Addr(), size))
	default:
		n.applyKernel(s, dst.Part(0, size), left, right)
	}
	return true
}

// applyKernel may be reached from any call, while the front masks floating-point traps only for the reductions.
//
//tutti:inline
func (n *run) applyKernel(s *plan.Step, dst, left, right buffer.Buffer) {
	mode := cpu.MaskTraps()
	if n.passes == 0 {
		n.kernel.Apply(dst.Addr(), left.Addr(), right.Addr(), int(s.Dst.Count)*n.count)
	} else if t := n.passes.Ptr().element.Ptr(); t.Size() == t.Extent() || n.plan.Ptr().Rounds == 0 {
		n.kernel.Apply(dst.Elements(t), left.Elements(t), right.Elements(t), int(uint(dst.Size())/uint(t.Size())))
	} else { // the elements of a post lack their padding
		for at := 0; at < dst.Size(); at += t.Size() {
			n.kernel.Apply(dst.Part(at, 0).Elements(t), left.Part(at, 0).Elements(t), right.Part(at, 0).Elements(t), 1)
		}
	}
	cpu.RestoreTraps(mode)
}

// mismatch records the first disagreement about a size. The pass still runs to its end, so that no other rank is left waiting.
func (n *run) mismatch(source int32, sent, room int) {
	if s := &n.needRequest().Status; !s.Failed() {
		s.Source, s.Sent, s.Room, s.Failure = source, sent, room, SizeMismatch
		if !n.sparse || n.call.Ptr().Kind.Reduces() {
			n.invalidatePlans()
		}
	}
}

// abort skips the rest of the plan. The ranks' rounds may then differ, which is safe only because no later blocking collective runs.
func (n *run) abort() {
	n.step = len(n.plan.Ptr().Steps)
	n.invalidatePlans()
}

func (n *run) invalidatePlans() {
	if c := n.comm.Ptr(); n.request.Ptr().blocking {
		c.PlansInvalid, c.recentPlan = true, 0
	}
}

func (n *run) startTimer(t *Schedule) {
	n.timer = raw.RefTo(t)
	n.began = cpu.Ticks()
}

func (n *run) finish() {
	e, r := n.engine.Ptr(), n.request.Ptr()
	if t := n.timer.Ptr(); t != nil {
		t.record(cpu.Ticks() - n.began)
	}
	if n.tempSize > 0 {
		e.memory.Free(n.bases[plan.Temp], n.tempSize)
	}
	if n.operator != 0 && (r == nil || !r.ownsOperation) { // StartInline has retained it
		n.operator.Ptr().C.retain(-1)
	}
	if r == nil {
		return
	}
	r.run = 0
	if r.ownsOperation {
		if n.device != 0 {
			n.endOnDevice()
		}
		if s := r.operation.Ptr().sequence.Ptr(); s != nil && s.current == raw.RefTo(r) {
			s.endCurrent()
		}
	}
	e.complete(r)
}
