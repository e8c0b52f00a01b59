package core

import (
	"runtime"

	"github.com/tutti-mpi/tutti/internal/coll"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/topo"
)

// Arguments are those of any collective.
type Arguments = engine.Arguments

// Op is a reduction's operator.
type Op = engine.Op

// UserOp returns an operator that calls f. It puts f on the heap, since the engine keeps its address.
//
//go:noinline
func UserOp(f engine.Operator) Op { return Op{User: &f} }

// Barrier waits for all ranks.
func (c *Comm) Barrier(caller uintptr) error {
	return c.Collective(&Arguments{Kind: plan.Barrier, Caller: caller})
}

// Collective runs a blocking collective.
func (c *Comm) Collective(a *Arguments) error {
	p := c.p
	if p.Checker == nil {
		if started, err := c.tryInline(a); started {
			return err
		}
	}
	var call engine.Collective
	if err := c.Describe(a, &call); err != nil {
		return err
	}
	if p.Checker != nil {
		if err := p.Checker.Collective(c, *a, Blocking, nil); err != nil {
			return err
		}
	}
	return p.Locked(func() error {
		cached, err := c.planFor(&call)
		if err == nil {
			_, err = p.WaitAndFree(p.Engine.StartCollective(&c.Comm, cached, a, &call))
		}
		runtime.KeepAlive(a)
		runtime.KeepAlive(cached)
		runtime.KeepAlive(c)
		return err
	})
}

// StartCollective starts a non-blocking collective, or makes a persistent request. keep stays alive until the request is released.
func (c *Comm) StartCollective(a *Arguments, form Form, keep Kept) (q Request, err error) {
	p, call := c.p, engine.Collective{Nonblocking: true}
	if err := c.Describe(a, &call); err != nil {
		return q, err
	}
	inactive := form == Persistent || p.Checker != nil
	err = p.Locked(func() error {
		cached, err := c.planFor(&call)
		if err != nil {
			return err
		}
		q.r = p.Engine.PrepareCollective(&c.Comm, cached, a, &call, inactive)
		if keep != (Kept{}) {
			p.Manage(q.r, Hooks{Keep: keep})
		}
		if !inactive {
			p.Engine.Start(q.r)
		}
		c.pin()
		return nil
	})
	if err == nil && p.Checker != nil {
		err = p.Checker.Collective(c, *a, form, q.r)
	}
	return q, err
}

// tryInline runs a short call on a predefined datatype as an inline collective, which skips most checks. That works only
// if the engine has a plan cached for it. If started is false, nothing has happened.
func (c *Comm) tryInline(a *Arguments) (started bool, err error) {
	t, count, e := a.Recv.Type, a.Recv.Count, c.p.Engine
	var call engine.InlineCall
	call.Kind, call.Root, call.Caller = a.Kind, a.Root, a.Caller
	call.Send, call.Recv, call.Count = a.Send.Addr, a.Recv.Addr, count
	switch {
	case a.Neighbors || c.Inter() || a.Kind.IsVector():
		return false, nil
	case a.Kind == plan.Barrier:
		t, count = datatype.Byte, 0
		call.Send = 0
	case t == nil || !t.Predefined() || t.Size() != t.Extent() || uint(count) >= 1<<32:
		return false, nil
	case a.Kind == plan.Bcast:
		call.Send = 0
	case a.Send.Type != t || a.Send.Count != count || call.Send == InPlace && a.Kind == plan.Scatter:
		return false, nil
	case a.Kind.Reduces():
		call.Kernel = reduce.For(a.Op.Predefined, t)
		if call.Kernel == 0 {
			return false, nil
		}
	}
	call.Item = count * t.Size()
	if err := e.Enter(); err != nil {
		return true, err
	}
	defer e.Unlock()
	r, started := e.StartInline(&c.Comm, &call)
	if r != nil {
		_, err = c.p.WaitAndFree(r)
	}
	runtime.KeepAlive(c)
	return started, err
}

// Edges returns the ranks that this one receives from and sends to, in a valid collective
// that does not reduce. They are ranks of Whole. On an intracommunicator they include this rank itself.
func (c *Comm) Edges(kind plan.Kind, root int, neighbors bool) coll.Edges {
	switch all := group.Consecutive(0, c.Size()); {
	case neighbors:
		return coll.Edges{Sources: c.Topology.In.Ranks, Targets: c.Topology.Out.Ranks, Paired: c.Topology.Kind == topo.Cart}
	case c.Inter():
		return c.interCall(kind, root).Edges()
	case !kind.Rooted():
		return coll.Edges{Sources: all, Targets: all}
	case root != c.Rank:
		return coll.Inter{Kind: kind, Rank: c.Rank, Root: root}.Edges()
	case kind == plan.Bcast || kind.Scatters():
		return coll.Edges{Sources: []int{root}, Targets: all}
	default:
		return coll.Edges{Sources: all, Targets: []int{root}}
	}
}

// Items returns the items that this rank sends and those that it receives, in a collective whose Shape is valid. In place, one side is empty,
// but for a reduce-scatter. The root of a broadcast only sends. An item for a neighbour that is ProcNull is empty.
func (c *Comm) Items(a *Arguments) (sent, received []Region) {
	shape, _ := c.Shape(a)
	send, recv := a.Send, a.Recv
	if a.Kind == plan.ReduceScatter && a.SendVector.Counts.Len == c.Size() {
		recv.Count = a.SendVector.Counts.At(c.Rank)
	}
	if shape.InPlace && a.Kind.OverwritesInput() && a.Kind.Reduces() {
		send.Addr, shape.Send = recv.Addr, c.Size()
	}
	sent, received = itemsOf(send, &a.SendVector, shape.Send), itemsOf(recv, &a.RecvVector, shape.Recv)
	if a.Kind == plan.Bcast && (a.Root == Root || a.Root == c.Rank && !c.Inter()) {
		return received, nil
	}
	for i := range received {
		if a.Neighbors && c.Topology.In.Ranks[i] == ProcNull {
			received[i].Count = 0
		}
	}
	for i := range sent {
		if a.Neighbors && a.Kind.Scatters() && c.Topology.Out.Ranks[i] == ProcNull {
			sent[i].Count = 0
		}
	}
	return sent, received
}

func itemsOf(r Region, v *buffer.Vector, n int) []Region {
	items := make([]Region, n)
	for i, before := 0, 0; i < n; i++ {
		items[i] = v.Item(r, i, before)
		before += items[i].Count
	}
	return items
}
