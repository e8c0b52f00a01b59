package engine

import (
	"runtime"

	"github.com/tutti-mpi/tutti/internal/datatype"
	"github.com/tutti-mpi/tutti/internal/plan"
	"github.com/tutti-mpi/tutti/internal/raw"
)

// CachePlan remembers p for calls like this one, while m, which may be nil, keeps its choice. A full cache starts afresh.
func (c *Comm) CachePlan(call *Collective, p *plan.Plan, m *Meter) *Cached {
	if c.plans == nil || 4*c.plans.used > 3*planCacheSize {
		c.plans, c.recent = new(planCache), 0
	}
	entry := c.plans.find(call.cacheKey())
	if entry.Plan == nil {
		c.plans.used++
	}
	if *entry = (Cached{key: call.cacheKey(), sends: call.In.present, receives: call.Out.present, Plan: p, Meter: m}); m != nil {
		entry.choice, entry.tinyBelow = m.Choice, tinyBelow(p)
	}
	return entry
}

// ForgetPlans empties the cache.
func (c *Comm) ForgetPlans() { c.plans, c.recent = nil, 0 }

// StartAside starts a collective of the core's own, which takes no tag from the program's.
func (e *Engine) StartAside(c *Comm, p *plan.Plan, call *Collective) *Request {
	r := e.newWhole(c, collective)
	c.aside = (c.aside + 1) & (MaxTag / 2)
	e.RunCollective(r, AnyTag-2-MaxTag-c.aside, c, p, call)
	return r
}

// Operator is a user's reduction: it sets inout[i] = in[i] ∘ inout[i] for count
// elements in their native layout. It runs without the lock, so it may call MPI.
type Operator func(in, inout uintptr, count int)

// callBack takes one collective through a step that needs its user's operator.
func (e *Engine) callBack() {
	n := first[run](&e.callbacks)
	e.callbacks.remove(&n.chain)
	s := &n.plan.Ptr().Steps[n.step]
	dst, left, right := n.data(&s.Dst), n.data(&s.Src), n.data(&s.Right)
	op, t := *n.user.Ptr(), n.element.Ptr()
	func() {
		e.Unlock()
		defer e.Lock() // even if the operator panics
		op.apply(t, dst, left, right)
	}()
	if e.halted == nil {
		n.step++
		e.interpret(n)
		e.settle()
	}
}

// apply sets dst = left ∘ right.
func (op Operator) apply(t *datatype.Type, dst, left, right Data) {
	if dst.size == 0 {
		return
	}
	count := dst.size / t.Size()
	if t.Dense(count) && t.Extent() == t.Size() && dst.layout|left.layout|right.layout == 0 && dst != left {
		if dst != right {
			raw.Copy(dst.addr, right.addr, dst.size)
		}
		op(left.elements(t), dst.elements(t), count)
		return
	}
	packed, at := Scratch(dst.size)
	native := func(d Data) ([]byte, Data) {
		reach := (count - 1) * t.Extent()
		low := (t.TrueLB() + min(reach, 0)) &^ (cacheLine - 1) // keeps the elements aligned
		// An operator that assigns whole structs writes their padding too.
		memory, addr := Scratch(t.TrueLB() + t.TrueExtent() + max(reach, 0) - low + cacheLine)
		copied := DataOf(addr-uintptr(low), count, t)
		d.Read(at, 0, d.size)
		copied.write(at, 0, d.size)
		return memory, copied
	}
	inMemory, in := native(left)
	inoutMemory, inout := native(right)
	op(in.elements(t), inout.elements(t), count)
	inout.Read(at, 0, dst.size)
	dst.write(at, 0, dst.size)
	runtime.KeepAlive([][]byte{packed, inMemory, inoutMemory})
}

// Scratch returns n bytes on the heap and their address, which is aligned for
// any element and is good while the slice is alive.
//
//go:noinline
func Scratch(n int) ([]byte, uintptr) {
	memory := make([]byte, n+cacheLine)
	return memory, (raw.Addr(&memory[0]) + cacheLine - 1) &^ (cacheLine - 1)
}
