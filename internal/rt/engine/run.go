package engine

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// run is a plan being interpreted.
type run struct {
	chain
	request raw.Ref[Request]
	comm    raw.Ref[Comm]
	plan    raw.Ref[plan.Plan]
	tag     int32
	step    int
	pending int  // transfers under way
	blocked bool // until they are complete
	eager   bool // its blocking caller is still starting it, so a receive may take the shortcut
	sparse  bool // empty transfers are left out
	buffers [plan.Buffers]Items
	element raw.Ref[datatype.Type] // what a reduction combines, else nil
	kernel  reduce.Kernel
	user    raw.Ref[Operator]

	temp     uintptr
	tempSize int

	parts                  int32
	whole, segment, offset int // the bytes in an item, in a pass, and before this one

	resultAt int // as in Collective

	board raw.Ref[Board]
	// What it waits for, while it is among the awaiting:
	shelf raw.Ref[shelf]
	word  raw.Ref[atomic.Uint64]
	least uint64

	meter raw.Ref[Timer] // that times it, or nil
	began uint64

	// A brief call has these in place of buffers:
	brief  bool
	bases  [plan.Buffers]uintptr
	count  int
	caller uintptr
}

const runSize = int(unsafe.Sizeof(run{}))

// newWhole returns a request for a run.
func (e *Engine) newWhole(c *Comm, mode Mode) *Request {
	r := e.newRequest(mode)
	r.Owner = c.Owner
	r.Status.clear()
	return r
}

func (e *Engine) newRun(r *Request, c *Comm, p *plan.Plan, caller uintptr) *run {
	r.phase, r.Caller = running, caller
	n := raw.At[run](e.memory.alloc(runSize))
	n.request, n.comm, n.plan = raw.RefTo(r), raw.RefTo(c), raw.RefTo(p)
	n.step, n.pending, n.blocked, n.eager, n.tempSize = 0, 0, false, r.blocking, 0
	n.whole, n.segment, n.offset, n.meter, n.brief = 0, 0, 0, 0, false
	n.buffers[plan.In].all.layout, n.buffers[plan.Out].all.layout = 0, 0
	return n
}

// adopt makes a transfer that is about to start part of the run.
func (n *run) adopt(r *Request) *Request {
	r.parent, r.held = raw.RefTo(n), false
	n.pending++
	return r
}

// StartCollective starts a plan whose caller will wait for it straight away.
func (e *Engine) StartCollective(c *Comm, cached *CachedPlan, call *Collective) *Request {
	if e.ledger != 0 {
		e.noteCollective(c, cached.Timer, call.Kind, call.Root, call.share())
	}
	if b := (InlineCall{}); cached.Plan.InlineBelow > 0 && call.brief(cached.Plan, &b) {
		if r := e.startBrief(c, cached, &b); r != nil {
			return r
		}
		return e.requests.at(Sent)
	}
	r := e.newWhole(c, collective)
	r.blocking, c.blocking = true, (c.blocking+1)&MaxTag
	n := e.newRun(r, c, cached.Plan, call.Caller)
	if m := cached.Timer; m != nil {
		m.Left--
		if m.Timing {
			n.meter, n.began = raw.RefTo(m), cpu.Ticks()
		}
	}
	e.begin(n, AnyTag-1-c.blocking, call)
	return r
}

// PrepareCollective makes an inactive request for a collective that does not block, and gives it a tag.
func (e *Engine) PrepareCollective(c *Comm, persistent bool) (r *Request, tag int32) {
	r = e.newWhole(c, collective)
	r.Persistent = persistent
	if persistent {
		c.persistent = (c.persistent + 1) & MaxTag
		return r, MaxTag + 1 + c.persistent
	}
	c.immediate = (c.immediate + 1) & MaxTag
	return r, c.immediate
}

// RunCollective starts such a request. The caller keeps c, p and all that call
// refers to alive until it is done.
func (e *Engine) RunCollective(r *Request, tag int32, c *Comm, p *plan.Plan, call *Collective) {
	if e.ledger != 0 && tag >= leastTag {
		e.noteCollective(c, nil, call.Kind, call.Root, call.share())
	}
	e.begin(e.newRun(r, c, p, call.Caller), tag, call)
	if e.net.on {
		e.leaveRunning(r)
	}
}

func (e *Engine) begin(n *run, tag int32, call *Collective) {
	p := n.plan.Ptr()
	n.tag, n.parts, n.board = tag, p.Parts, n.comm.Ptr().board
	n.buffers[plan.In], n.buffers[plan.Out], n.sparse = call.In, call.Out, call.Kind.IsVector()
	n.element, n.kernel, n.user = call.Element, call.Kernel, call.User
	n.buffers[plan.In].all.hold(1)
	n.buffers[plan.Out].all.hold(1)
	n.whole, n.resultAt = call.itemSize(), call.ResultAt
	n.segment = n.whole
	if p.Segment > 0 && n.whole > int(p.Segment) {
		n.segment = max(int(p.Segment)/n.unit(), 1) * n.unit()
	}
	if p.Temps > 0 {
		e.makeTemp(n, int(p.Temps))
	}
	n.beginPass(0)
	e.interpret(n)
	e.settle()
}

// interpret takes steps until the plan must wait or is over.
func (e *Engine) interpret(n *run) {
	for p := n.plan.Ptr(); e.takeSteps(n, p.Steps); {
		if p.Rounds > 0 {
			e.endPass(n, p, n.buffers[plan.Posted].piece)
		}
		// Ranks that disagree about a size would not agree about the passes.
		if n.offset+n.segment >= n.whole || n.request.Ptr().Status.Mismatch {
			e.finishRun(n)
			return
		}
		n.beginPass(n.offset + n.segment)
	}
}

// takeSteps reports whether it has come to the end of a pass.
func (e *Engine) takeSteps(n *run, steps []plan.Step) bool {
	var dst, left, right Data
	for ; n.step < len(steps); n.step++ {
		switch s := &steps[n.step]; s.Op {
		case plan.Send:
			e.startStep(n, planned, s.Peer, n.data(&s.Src))
		case plan.Recv:
			e.receiveStep(n, s.Peer, n.data(&s.Dst), steps[n.step+1:])
		case plan.Wait:
			n.blocked = n.pending > 0
			if n.blocked {
				n.eager = false
				return false
			}
		case plan.Post:
			if !e.postStep(n, s) {
				return false
			}
		case plan.Await:
			if !e.source(n, &s.Src, &left) {
				return false
			}
		case plan.Copy:
			if !e.source(n, &s.Src, &left) {
				return false
			}
			dst = n.data(&s.Dst)
			e.copyData(&dst, &left)
			if left.size != dst.size {
				e.mismatch(n, int32(n.comm.Ptr().Rank), left.size, dst.size)
			}
		case plan.Extract:
			e.extract(n, n.data(&s.Src))
		case plan.Reduce:
			if n.user != 0 {
				n.eager = false
				e.callbacks.push(&n.chain)
				e.wakeOne()
				return false
			}
			if !e.source(n, &s.Src, &left) || !e.source(n, &s.Right, &right) || !e.source(n, &s.Dst, &dst) {
				return false
			}
			t := n.element.Ptr()
			n.kernel.Apply(dst.elements(t), left.elements(t), right.elements(t), int(uint(min(left.size, right.size, dst.size))/uint(t.Size())))
		}
	}
	n.blocked = n.pending > 0
	return !n.blocked
}

func (e *Engine) startStep(n *run, mode Mode, rank int32, data Data) {
	if data.size == 0 && n.sparse {
		return
	}
	c := n.comm.Ptr()
	k := key{c.Context + 1, rank, n.tag}
	if mode == planned {
		k.source = int32(c.Rank)
		if l := e.link(c.Peers[rank]); l.backlog.head == 0 && e.sendEager(l, k, &data, e.creditFor(planned)) {
			if e.ledger != 0 {
				e.noteSend(l, k, data.size)
			}
			return
		}
	}
	r := n.adopt(e.newRequest(mode))
	r.key, r.data, r.peer, r.blocking = k, data, c.Peers[rank], e.requestOf(n).blocking
	r.data.hold(1)
	if mode == planned {
		e.send(r)
	} else {
		e.receive(r)
	}
}

// stepDone takes a completed transfer off its run.
func (e *Engine) stepDone(r *Request) {
	n := r.parent.Ptr()
	switch whole := n.request.Ptr(); {
	case whole.Partitioned():
		e.partDone(whole, r)
		return
	case whole.mode == joined:
		e.joinedDone(r)
		return
	case r.mode != Receive:
	case whole.mode == exchange:
		whole.Status = r.Status
	case r.Status.Sent != r.Status.Room:
		e.mismatch(n, r.Status.Source, r.Status.Sent, r.Status.Room)
	}
	e.Free(r)
	n.pending--
	if n.pending == 0 && n.blocked {
		n.blocked = false
		e.ready.push(&n.chain)
	}
}

// mismatch records the first disagreement about a size. The plan still runs to its
// end, so that no other rank is left waiting.
func (e *Engine) mismatch(n *run, source int32, sent, room int) {
	if s := &e.requestOf(n).Status; !s.Mismatch {
		s.Source, s.Sent, s.Room, s.Mismatch = source, sent, room, true
		if c := n.comm.Ptr(); n.request.Ptr().blocking && !n.sparse {
			c.PlansInvalid, c.recent = true, 0
		}
	}
}

func (e *Engine) runReady() {
	for n := first[run](&e.ready); n != nil; n = first[run](&e.ready) {
		e.ready.remove(&n.chain)
		if n.brief {
			e.runBrief(n)
		} else if r := n.request.Ptr(); r.mode == partsIn {
			e.receiveParts(r.parted())
		} else {
			e.interpret(n)
		}
	}
}

func (n *run) stopMeter() {
	if m := n.meter.Ptr(); m != nil {
		took := cpu.Ticks() - n.began
		m.Samples[m.Timed%MaxSamples] = took
		m.Timed, m.Spent = m.Timed+1, m.Spent+took
	}
}

func (e *Engine) finishRun(n *run) {
	r := n.request.Ptr()
	n.stopMeter()
	n.buffers[plan.In].all.hold(-1)
	n.buffers[plan.Out].all.hold(-1)
	if n.tempSize > 0 {
		e.memory.free(n.temp, n.tempSize)
	}
	e.memory.free(raw.Addr(n), runSize)
	e.complete(r)
}
