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
	all     buffer.Buffer // if items differ, it has only the address that the call gave
	item    int           // bytes in an item
	present bool
	dense   bool // it is a vector of one datatype, which has no gaps

	// If items differ, as in a v-collective:
	count          int     // how many there are; else 0
	bytes, largest int     // in all of them, and in the largest
	vector         uintptr // an array of a buffer.Buffer for each, which only an operation has

	offset, piece int // the bytes of each item that the current pass works on
}

// ItemsOf describes a row of items, of which r is the first.
func ItemsOf(r buffer.Region, items int) Items {
	return Items{all: buffer.Of(r.Addr, items*r.Count, r.Type), item: r.Count * r.Type.Size(), present: true}
}

// Collective is one call of a collective operation, with valid arguments.
type Collective struct {
	Kind             plan.Kind
	InPlace          bool
	Nonblocking      bool // or persistent
	Neighbors, Inter bool // it runs along a topology's edges, or across an intercommunicator, and so has only one plan
	NoPosts          bool // it is a reduction whose elements do not suit collective segments
	// If Partial, Out takes only the bytes of the result from ResultAt on: see plan.Extract.
	Partial  bool
	ResultAt int
	Root     int
	In, Out  Items
	Caller   uintptr
	Reduction
}

// Reduction is how a collective combines its items. It has an element type, and one of the three kinds of operator.
type Reduction struct {
	Element raw.Ref[datatype.Type]
	Kernel  reduce.Kernel
	User    raw.Ref[Operator]
	C       COperator
}

// SizeClass returns the number of bits in the size of an item, which all ranks know alike.
// It is 0 if the items are empty, if the ranks do not all know their sizes, and if the call has only one plan.
//
//tutti:inline
func (call *Collective) SizeClass() int {
	if call.Neighbors || call.Inter || call.Kind.IsVector() && !call.Kind.Reduces() {
		return 0
	}
	return bits.Len(uint(call.itemSize()))
}

// HasLargeElements reports whether the call is a reduction whose elements, which no pass divides, are large.
func (call *Collective) HasLargeElements() bool {
	return call.Element != 0 && call.Element.Ptr().Size() > operatorChunk
}

// itemSize returns the bytes that the call's passes must cover.
func (call *Collective) itemSize() int {
	switch {
	case call.In.count > 0:
		return call.In.largest
	case !call.Out.present, call.Out.count > 0, call.Partial:
		return call.In.item
	}
	return call.Out.item
}

// profiledSize returns the bytes in one item of the call, or in all if they differ.
func (call *Collective) profiledSize() int {
	return max(call.In.item, call.Out.item, call.In.bytes, call.Out.bytes)
}

// plain reports whether the call's items are contiguous and all of one size.
func (call *Collective) plain() bool {
	in, out := &call.In, &call.Out
	return in.count|out.count == 0 && in.all.Plain() && out.all.Plain() && (in.item == out.item || !in.present || !out.present)
}

// elements returns how many a plain reduction's item has.
func (call *Collective) elements(item int) int {
	if call.Kernel == 0 {
		return 0
	}
	return int(uint(item) / uint(call.Element.Ptr().Size()))
}

// StartCollective starts a blocking collective, whose caller will wait for it straight away. call describes a.
//
//tutti:inline
func (e *Engine) StartCollective(c *Comm, cached *CachedPlan, a *Arguments, call *Collective) *Request {
	owner, root := c.Owner, max(call.Root, 0)
	c = c.whole()
	if call.User == 0 && call.plain() {
		var inline InlineCall
		if call.C.Function != 0 {
			inline.InC = &call.Reduction
		}
		inline.Kind, inline.Kernel, inline.Root, inline.Caller, inline.plan = call.Kind, call.Kernel, root, call.Caller, cached
		inline.Send, inline.Recv, inline.Item = call.In.all.Addr(), call.Out.all.Addr(), call.In.item|call.Out.item
		inline.Count = call.elements(inline.Item)
		if r, started := e.StartInline(c, &inline); r != nil {
			r.Owner = owner
			return r
		} else if started {
			return e.requests.at(AlwaysComplete)
		}
	}
	if e.Profile.On() {
		e.Profile.countCollective(c, cached.Schedule, call.Kind, root, call.profiledSize())
	}
	r := e.newOperation(c, c.tags.nextBlocking(), a, call)
	r.Owner, r.blocking = owner, true
	r.operation.Ptr().begin(r, cached.Plan, c.Segments, cached.Schedule)
	e.runRunnable()
	return r
}

// PrepareCollective makes an inactive request for a collective that does not block. call describes a.
// Until the request is freed, it counts among the users of the communicator, the plan and the datatypes.
//
//tutti:inline
func (e *Engine) PrepareCollective(c *Comm, cached *CachedPlan, a *Arguments, call *Collective, persistent bool) *Request {
	owner := c.Owner
	c = c.whole()
	tag := int32(0)
	if persistent {
		tag = c.tags.nextPersistent()
	} else {
		tag = c.tags.nextNonblocking()
	}
	r := e.newOperation(c, tag, a, call)
	r.Owner, r.Persistent = owner, persistent
	o := r.operation.Ptr()
	o.cached = raw.RefTo(cached)
	o.retain(1)
	switch {
	case cached.Shared == nil:
	case persistent:
		o.sequence = raw.RefTo(e.NewSequence(firstPersistentSequence + int(c.tags.persistent)))
	default:
		o.sequence = c.Nonblocking
		o.sequence.Ptr().users++
	}
	return r
}

// Postpone makes such a request active ahead of its Start. A failure of its communicator completes it, and it must then not be started.
func (e *Engine) Postpone(r *Request) {
	r.phase = postponed
	e.checkFailures(r)
}

// startPrepared starts such a request.
func (e *Engine) startPrepared(r *Request) {
	o := r.operation.Ptr()
	if e.Profile.On() {
		e.Profile.countCollective(o.comm.Ptr(), nil, o.call.Kind, 0, o.call.profiledSize())
	}
	e.Net.RecordFloatMode()
	if !e.Healthy(o.comm.Ptr()) {
		r.phase = running
		e.failIfAffected(r)
	}
	if s := o.sequence.Ptr(); s != nil && !r.Status.cutShort() && s.count(o) {
		s.enqueue(r)
	} else {
		o.begin(r, o.cached.Ptr().Plan, 0, nil)
	}
}

// StartInternal starts a collective of the core's own, which takes no tag from the program's. It is no v-collective.
// The caller keeps c, p and all that call refers to alive until the request is freed.
func (e *Engine) StartInternal(c *Comm, p *plan.Plan, call *Collective) *Request {
	return e.runInternal(e.newOperation(c, c.tags.nextInternal(), nil, call), p)
}

func (e *Engine) runInternal(r *Request, p *plan.Plan) *Request {
	r.operation.Ptr().begin(r, p, 0, nil)
	e.runRunnable()
	if e.Net.on {
		e.Net.advanceInBackground(r)
	}
	return r
}

// newCollective returns an inactive request for a collective.
//
//tutti:inline
func (c *Comm) newCollective(e *Engine, caller uintptr) *Request {
	r := e.requests.start(collective, c.Owner, caller)
	r.phase, r.Key.Context, r.peer = inactive, c.Context, AnySource
	return r
}
