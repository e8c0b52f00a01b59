package engine

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Items is a collective's buffer: a row of items, as package plan sees it. The zero Items is absent.
type Items struct {
	all            buffer.Buffer
	item           int     // bytes in an item
	vector         uintptr // if items differ, as in a v-collective: an array of buffer.Buffer with one for each
	bytes, largest int     // in all of those, and in the largest
	present        bool

	offset, piece int // the bytes of each item that the current pass works on
}

// ItemsOf describes a row of items, of which r is the first.
func ItemsOf(r buffer.Region, items int) Items {
	return Items{all: buffer.Of(r.Addr, items*r.Count, r.Type), item: r.Count * r.Type.Size(), present: true}
}

// VectorItems describes items that differ. The slice must be on the heap.
func VectorItems(items []buffer.Buffer) Items {
	v := Items{all: buffer.Buffer{}.In(items[0].Kind()), vector: raw.Addr(&items[0]), present: true}
	for i := range items {
		v.bytes += items[i].Size()
		v.largest = max(v.largest, items[i].Size())
	}
	return v
}

// Collective is one call of a collective operation.
type Collective struct {
	Kind        plan.Kind
	InPlace     bool
	Nonblocking bool // or persistent
	Root        int
	In, Out     Items
	Caller      uintptr
	// If Partial, Out takes only the bytes of the result from ResultAt on: see plan.Extract.
	Partial  bool
	ResultAt int
	// A reduction has an element type, and a kernel or a user's operator.
	Element raw.Ref[datatype.Type]
	Kernel  reduce.Kernel
	User    raw.Ref[Operator]
}

// Operator is a user's reduction: it sets inout[i] = in[i] ∘ inout[i] for count
// elements in their native layout. It runs without the lock, so it may call MPI.
type Operator func(in, inout uintptr, count int)

// operatorChunk bounds the bytes of an operand that are copied at a time for an Operator, unless one element has more.
const operatorChunk = 256 << 10

// SizeClass returns the number of bits in the size of an item, which all ranks
// know alike. It is 0 if the items are empty, and in a v-collective.
func (call *Collective) SizeClass() int {
	if call.Kind.IsVector() {
		return 0
	}
	if call.Out.present {
		return bits.Len(uint(call.Out.item))
	}
	return bits.Len(uint(call.In.item))
}

// HasLargeElements reports whether the call is a reduction whose elements, which no pass divides, are large.
func (call *Collective) HasLargeElements() bool {
	return call.Element != 0 && call.Element.Ptr().Size() > operatorChunk
}

// NeedsNativeLayout reports whether the call is a reduction that cannot work on packed bytes where they lie.
func (call *Collective) NeedsNativeLayout() bool {
	t := call.Element.Ptr()
	return t != nil && (call.User != 0 || t.Size() != t.Extent())
}

// itemSize returns the bytes that the call's passes must cover.
func (call *Collective) itemSize() int {
	switch {
	case call.In.vector != 0:
		return call.In.largest
	case !call.Out.present, call.Out.vector != 0, call.Partial:
		return call.In.item
	}
	return call.Out.item
}

// profiledSize returns the bytes in one item of the call, or in all if they differ.
func (call *Collective) profiledSize() int {
	return max(call.In.item, call.Out.item, call.In.bytes, call.Out.bytes)
}

// StartCollective starts a blocking collective, whose caller will wait for it straight away.
func (e *Engine) StartCollective(c *Comm, cached *CachedPlan, call *Collective) *Request {
	inline := InlineCall{plan: cached}
	if call.asInline(&inline) {
		if r, started := e.StartInline(c, &inline); r != nil {
			return r
		} else if started {
			return e.requests.at(AlwaysComplete)
		}
	}
	if e.Profile.On() {
		e.Profile.countCollective(c, cached.Schedule, call.Kind, call.Root, call.profiledSize())
	}
	r := c.newCollective(e)
	r.blocking = true
	e.runInPasses(r, c.tags.nextBlocking(), c, cached.Plan, cached.Schedule, call)
	return r
}

// newCollective returns an inactive request for a collective.
func (c *Comm) newCollective(e *Engine) *Request {
	r := e.requests.start(collective, c.Owner, 0)
	r.phase, r.Key.Context = inactive, c.Context
	return r
}

// PrepareCollective makes an inactive request for a collective that does not block, and gives it a tag.
func (e *Engine) PrepareCollective(c *Comm, persistent bool) (r *Request, tag int32) {
	r = c.newCollective(e)
	r.Persistent = persistent
	if persistent {
		return r, c.tags.nextPersistent()
	}
	return r, c.tags.nextNonblocking()
}

// Postpone makes such a request active ahead of its RunCollective.
func (r *Request) Postpone(caller uintptr) { r.phase, r.Caller = running, caller }

// RunCollective starts such a request. The caller keeps c, p and all that call refers to alive until it is done.
func (e *Engine) RunCollective(r *Request, tag int32, c *Comm, p *plan.Plan, call *Collective) {
	if e.Profile.On() && tag >= minProgramTag {
		e.Profile.countCollective(c, nil, call.Kind, call.Root, call.profiledSize())
	}
	e.runInPasses(r, tag, c, p, nil, call)
	if e.Net.on {
		e.Net.advanceInBackground(r)
	}
}

// StartInternal starts a collective of the core's own, which takes no tag from the program's.
func (e *Engine) StartInternal(c *Comm, p *plan.Plan, call *Collective) *Request {
	r := c.newCollective(e)
	e.RunCollective(r, c.tags.nextInternal(), c, p, call)
	return r
}
