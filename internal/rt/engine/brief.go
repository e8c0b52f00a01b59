package engine

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// The commonest collectives are short, and of data without gaps. Their plans
// work on whole items, in one pass. Such a call may take only a few dozen
// nanoseconds, so it runs in its communicator's own run, on plain addresses, and gets a request
// only if it has to wait.

// InlineCall is such a call. A buffer that the rank does not use may be anything.
type InlineCall struct {
	Kind       plan.Kind
	Kernel     reduce.Kernel
	Root       int
	Send, Recv uintptr
	Item       int // bytes
	Count      int // of a reduction's elements
	Caller     uintptr
}

// StartInline is StartCollective for a door that has described nothing yet. It starts only a call
// that is valid, brief, and like an earlier one. The request is nil if the call is over already.
func (e *Engine) StartInline(c *Comm, b *InlineCall) (r *Request, started bool) {
	if uint(b.Root) >= uint(len(c.Peers)) {
		return nil, false
	}
	key, cached := cacheKey(b.Kind, b.Root, bits.Len(uint(b.Item)), b.Send == InPlace), c.recent.Ptr()
	if cached == nil || cached.key != key {
		if c.plans == nil || c.PlansInvalid || c.BatchDue {
			return nil, false
		}
		cached = c.plans.find(key)
		c.recent = raw.RefTo(cached)
	}
	if !cached.holds() || b.Item >= cached.Plan.InlineBelow || cached.sends && int(b.Send) <= 0 || cached.receives && int(b.Recv) <= 0 {
		return nil, false
	}
	own := uintptr(c.Rank * b.Item)
	if b.Kernel != 0 { // a reduction's buffers are often neighbours on the stack
		own = 0
	}
	if b.Item > 0 && (b.Send == b.Recv || b.Send+own == b.Recv || b.Recv+own == b.Send) {
		return nil, false
	}
	if e.ledger != 0 {
		e.noteCollective(c, cached.Timer, b.Kind, b.Root, b.Item)
	}
	if b.Item < cached.tinyBelow && e.takeTiny(c, cached, b) {
		return nil, true
	}
	return e.startBrief(c, cached, b), true
}

// takeTiny makes a call whose one step writes or reads the payload in a post's own line, if it need not wait.
func (e *Engine) takeTiny(c *Comm, cached *CachedPlan, call *InlineCall) bool {
	b, s, m := c.board.Ptr(), &cached.Plan.Steps[0], cached.Timer
	round, item := b.next, call.Item
	if m.Timing {
		return false
	}
	if s.Op == plan.Post {
		if round >= b.seen+shelfPosts {
			return false
		}
		from := call.Send
		if s.Src.Buffer == plan.Out {
			from = call.Recv
		}
		b.reserved = raw.Addr(&b.own.Ptr().post(round).payload)
		copyShort(b.reserved, from, item)
		e.publishOnShelf(b, round, item)
	} else {
		from := b.shelves.at(int(s.Src.From))
		p := from.post(round)
		if p.stamp.Load() < round || p.item != uint32(item) {
			return false
		}
		b.fetchAhead(from, round)
		copyShort(call.Recv, raw.Addr(&p.payload)+uintptr(int(s.Src.First)*item), item)
	}
	m.Left--
	c.blocking = (c.blocking + 1) & MaxTag
	b.next, b.train = round+1, b.train+1
	if round-b.told >= doneBatch-1 {
		e.tellDone(b)
	}
	return true
}

// tinyBelow returns the size below which takeTiny can run a plan, or 0.
func tinyBelow(p *plan.Plan) int {
	if p.Rounds != 1 || p.Synchronizes || len(p.Steps) != 1 {
		return 0
	}
	switch s := &p.Steps[0]; {
	case s.Op == plan.Post && s.Src.Count == 1 && s.Src.First == 0:
	case s.Op == plan.Copy && s.Src.Buffer == plan.Posted && s.Dst == plan.Span{Buffer: plan.Out, Count: 1}:
	default:
		return 0
	}
	return postInline/int(p.Widest) + 1
}

// brief fills in b, if the call is brief.
func (call *Collective) brief(p *plan.Plan, b *InlineCall) bool {
	b.Send, b.Recv, b.Item, b.Caller = call.In.all.addr, call.Out.all.addr, max(call.In.item, call.Out.item), call.Caller
	if b.Item >= p.InlineBelow || call.In.all.layout|call.Out.all.layout != 0 || call.NeedsNativeLayout() ||
		call.In.present && call.Out.present && call.In.item != call.Out.item {
		return false
	}
	b.Kernel = call.Kernel
	if b.Kernel != 0 {
		b.Count = b.Item / call.Element.Ptr().Size()
	}
	return true
}

func (e *Engine) startBrief(c *Comm, cached *CachedPlan, b *InlineCall) *Request {
	n, p := &c.brief, cached.Plan
	c.blocking = (c.blocking + 1) & MaxTag
	n.brief, n.comm, n.board, n.tag = true, raw.RefTo(c), c.board, AnyTag-1-c.blocking
	n.request, n.plan, n.step, n.eager, n.meter = 0, raw.RefTo(p), 0, true, 0
	n.whole, n.kernel, n.count, n.caller = b.Item, b.Kernel, b.Count, b.Caller
	n.bases[plan.In], n.bases[plan.Out] = b.Send, b.Recv
	n.tempSize = int(p.Temps) * b.Item
	if n.tempSize > 0 {
		n.bases[plan.Temp] = e.memory.alloc(n.tempSize)
	}
	if m := cached.Timer; m != nil {
		m.Left--
		if m.Timing {
			n.meter, n.began = raw.RefTo(m), cpu.Ticks()
		}
	}
	over := e.runBrief(n)
	e.settle()
	if over && n.request == 0 {
		return nil
	}
	return e.requestOf(n)
}

func (e *Engine) requestOf(n *run) *Request {
	if n.request == 0 {
		r := e.newWhole(n.comm.Ptr(), collective)
		r.phase, r.blocking, r.Caller, n.request = running, true, n.caller, raw.RefTo(r)
	}
	return n.request.Ptr()
}

// runBrief is interpret for a brief call, and reports whether that is over.
func (e *Engine) runBrief(n *run) bool {
	p, item := n.plan.Ptr(), n.whole
	for i := n.step; i < len(p.Steps); i++ {
		s := &p.Steps[i]
		left := e.address(n, &s.Src)
		switch {
		case left == unposted:
			n.step = i
			return false
		case s.Op == plan.Post:
			size, hole := int(s.Src.Count)*item, int(s.Right.Count)*item
			to := e.reservePost(n, s.Dst.Round, size)
			if to == 0 {
				n.step = i
				return false
			}
			if before := int(s.Right.First) * item; hole > smallHole {
				e.postBytes(n, to, left, before)
				to, left, size = to+uintptr(before+hole), left+uintptr(before+hole), size-before-hole
			}
			e.postBytes(n, to, left, size)
			e.publishStep(n, s.Dst.Round)
		case s.Op == plan.Reduce:
			right := e.address(n, &s.Right)
			if right == unposted {
				n.step = i
				return false
			}
			if left != mismatched && right != mismatched {
				n.kernel.Apply(n.own(&s.Dst), left, right, int(s.Dst.Count)*n.count)
			}
		case s.Op == plan.Copy && left != mismatched:
			copyShort(n.own(&s.Dst), left, int(s.Dst.Count)*item)
		case s.Op == plan.Send:
			e.startStep(n, planned, s.Peer, Bytes(left, int(s.Src.Count)*item))
		case s.Op == plan.Recv:
			e.receiveStep(n, s.Peer, Bytes(n.own(&s.Dst), int(s.Dst.Count)*item), p.Steps[i+1:])
		case s.Op == plan.Wait && n.pending > 0:
			n.step, n.blocked, n.eager = i, true, false
			return false
		}
	}
	if n.pending > 0 {
		n.step, n.blocked = len(p.Steps), true
		return false
	}
	if p.Rounds > 0 {
		e.endPass(n, p, item)
	}
	if n.tempSize > 0 {
		e.memory.free(n.bases[plan.Temp], n.tempSize)
	}
	n.stopMeter()
	if n.request != 0 {
		e.complete(n.request.Ptr())
	}
	return true
}

// What address returns in place of one.
const (
	unposted   = ^uintptr(1)
	mismatched = ^uintptr(2)
)

func (n *run) own(s *plan.Span) uintptr { return n.bases[s.Buffer&3] + uintptr(int(s.First)*n.whole) }

func (e *Engine) address(n *run, s *plan.Span) uintptr {
	if s.Buffer != plan.Posted {
		return n.own(s)
	}
	return e.postedAddress(n, s)
}

func (e *Engine) postedAddress(n *run, s *plan.Span) uintptr {
	p := e.postOf(n, s)
	if p == nil {
		return unposted
	}
	if p.item != uint32(n.whole) {
		e.mismatch(n, s.From, int(p.item), n.whole)
		return mismatched
	}
	if b := n.board.Ptr(); b.train > trainLength {
		b.fetchAhead(b.shelves.at(int(s.From)), b.next+uint64(s.Round))
	}
	return p.data() + uintptr(int(s.First)*n.whole)
}

func (e *Engine) postBytes(n *run, to, from uintptr, size int) {
	if size < aroundLeast {
		copyShort(to, from, size)
	} else {
		e.pack(&n.board.Ptr().pen, to, &Data{addr: from, size: size}, 0, size)
	}
}

func copyShort(to, from uintptr, n int) {
	switch n {
	case 4:
		*raw.At[uint32](to) = *raw.At[uint32](from)
	case 8:
		*raw.At[uint64](to) = *raw.At[uint64](from)
	default:
		cpu.Copy(to, from, n)
	}
}
