package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/datatype"
	"github.com/tutti-mpi/tutti/internal/plan"
	"github.com/tutti-mpi/tutti/internal/raw"
	"github.com/tutti-mpi/tutti/internal/reduce"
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
	buffers [3]Buffer
	element raw.Ref[datatype.Type] // what a reduction combines, else nil
	kernel  reduce.Kernel
	user    raw.Ref[Operator]

	temp     uintptr
	tempSize int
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
func (e *Engine) StartCollective(c *Comm, p *plan.Plan, call *Collective) *Request {
	r := e.newWhole(c, collective)
	r.blocking, c.blocking = true, (c.blocking+1)&MaxTag
	e.RunCollective(r, AnyTag-1-c.blocking, c, p, call)
	return r
}

// PrepareCollective makes an inactive request for a collective that does not block, and gives it a tag.
func (e *Engine) PrepareCollective(c *Comm, persistent bool) (r *Request, tag int32) {
	r = e.newWhole(c, collective)
	if r.Persistent = persistent; persistent {
		c.persistent = (c.persistent + 1) & MaxTag
		return r, MaxTag + 1 + c.persistent
	}
	c.immediate = (c.immediate + 1) & MaxTag
	return r, c.immediate
}

// RunCollective starts such a request. The caller keeps c, p and all that call
// refers to alive until it is done.
func (e *Engine) RunCollective(r *Request, tag int32, c *Comm, p *plan.Plan, call *Collective) {
	n := e.newRun(r, c, p, call.Caller)
	n.tag = tag
	n.buffers[plan.In], n.buffers[plan.Out], n.sparse = call.In, call.Out, call.Kind.Varied()
	n.element, n.kernel, n.user = call.Element, call.Kernel, call.User
	n.buffers[plan.In].all.hold(1)
	n.buffers[plan.Out].all.hold(1)
	if p.Temps > 0 {
		e.makeTemp(n, int(p.Temps))
	}
	e.interpret(n)
	if e.settle(); e.net.on && !r.blocking {
		e.leaveRunning(r)
	}
}

// makeTemp holds packed bytes, except for a kernel, which needs its elements' padding.
func (e *Engine) makeTemp(n *run, items int) {
	item := n.buffers[plan.Out].item
	if out := &n.buffers[plan.Out]; !out.present || out.varied != 0 && n.buffers[plan.In].varied == 0 {
		item = n.buffers[plan.In].item
	}
	t, count := datatype.Byte, items*item
	if n.kernel != 0 {
		t = n.element.Ptr()
		count /= t.Size()
	}
	n.tempSize = max(count*t.Extent(), 1)
	n.temp = e.memory.alloc(n.tempSize)
	n.buffers[plan.Temp] = Buffer{all: DataOf(n.temp, count, t), item: item, present: true}
}

// data resolves a span.
func (n *run) data(s plan.Span) Data {
	if s.Count == 0 { // its buffer may not exist
		return Data{}
	}
	b := &n.buffers[s.Buffer]
	if b.varied != 0 {
		return *raw.Index[Data](b.varied, int(s.First))
	}
	parts := n.plan.Ptr().Parts
	if parts == 1 {
		return b.all.part(int(s.First)*b.item, int(s.Count)*b.item)
	}
	unit := 1
	if n.element != 0 {
		unit = max(n.element.Ptr().Size(), 1)
	}
	from, to := plan.Cut(s.First, parts, b.item/unit), plan.Cut(s.First+s.Count, parts, b.item/unit)
	return b.all.part(from*unit, (to-from)*unit)
}

// interpret takes steps until the plan must wait or is over.
func (e *Engine) interpret(n *run) {
	steps := n.plan.Ptr().Steps
	for ; n.step < len(steps); n.step++ {
		switch s := &steps[n.step]; s.Op {
		case plan.Send:
			e.startStep(n, planned, s.Peer, n.data(s.Src))
		case plan.Recv:
			if data := n.data(s.Dst); !n.eager || !e.receiveStep(n, s.Peer, &data, steps[n.step+1:]) {
				n.eager = false
				e.startStep(n, Receive, s.Peer, data)
			}
		case plan.Wait:
			if n.blocked = n.pending > 0; n.blocked {
				n.eager = false
				return
			}
		case plan.Copy:
			dst, src := n.data(s.Dst), n.data(s.Src)
			e.copyData(&dst, &src)
			n.check(int32(n.comm.Ptr().Rank), src.size, dst.size)
		case plan.Reduce:
			if n.user != 0 {
				n.eager = false
				e.callbacks.push(&n.chain)
				e.wakeOne()
				return
			}
			dst, left, right := n.data(s.Dst), n.data(s.Src), n.data(s.Right)
			t := n.element.Ptr()
			n.kernel.Apply(dst.elements(t), left.elements(t), right.elements(t), dst.size/t.Size())
		}
	}
	if n.blocked = n.pending > 0; !n.blocked {
		e.finishRun(n)
	}
}

// elements returns the address of d as an array of t.
func (d *Data) elements(t *datatype.Type) uintptr {
	if d.layout == 0 {
		return d.addr - uintptr(t.TrueLB())
	}
	return d.addr + uintptr(d.skip/t.Size()*t.Extent())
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
			return
		}
	}
	r := n.adopt(e.newRequest(mode))
	r.key, r.data, r.peer, r.blocking = k, data, c.Peers[rank], n.request.Ptr().blocking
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
	case r.mode != Receive:
	case whole.mode == exchange:
		whole.Status = r.Status
	default:
		n.check(r.Status.Source, r.Status.Sent, r.Status.Room)
	}
	e.Free(r)
	if n.pending--; n.pending == 0 && n.blocked {
		n.blocked = false
		e.ready.push(&n.chain)
	}
}

// check records the first disagreement about a size. The plan still runs to its
// end, so that no other rank is left waiting.
func (n *run) check(source int32, sent, room int) {
	if s := &n.request.Ptr().Status; sent != room && !s.Mismatch {
		s.Source, s.Sent, s.Room, s.Mismatch = source, sent, room, true
	}
}

func (e *Engine) runReady() {
	for n := first[run](&e.ready); n != nil; n = first[run](&e.ready) {
		e.ready.remove(&n.chain)
		e.interpret(n)
	}
}

func (e *Engine) finishRun(n *run) {
	r := n.request.Ptr()
	n.buffers[plan.In].all.hold(-1)
	n.buffers[plan.Out].all.hold(-1)
	if n.tempSize > 0 {
		e.memory.free(n.temp, n.tempSize)
	}
	e.memory.free(raw.Addr(n), runSize)
	e.complete(r)
}
