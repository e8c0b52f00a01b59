package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// The checks of a collective's arguments, which direct calls and the core share.
// They only say which argument is at fault; the core words the error.

// Arguments are those of a collective whose items are all alike. Count is that
// of one item. A broadcast has only Recv, and a reduction gives both its count and type.
type Arguments struct {
	Kind       plan.Kind
	Send, Recv buffer.Region
	Root       int
	Op         reduce.Op
	User       raw.Ref[Operator] // takes the place of Op
	Caller     uintptr
}

// ArgumentError is what is wrong with a collective's arguments.
type ArgumentError uint8

// The errors.
const (
	ArgumentsOK ArgumentError = iota
	BadRoot
	BadSend
	BadRecv
	BadOp
	Aliased // the two buffers are the same
)

// Shape is how many items each buffer holds on one rank; none if it is not used there.
type Shape struct {
	Send, Recv int
	InPlace    bool
}

// Shape returns which of a call's buffers count on this rank.
func (c *Comm) Shape(kind plan.Kind, root int, send, recv uintptr) Shape {
	all, atRoot := len(c.Peers), 0
	if root == c.Rank {
		atRoot = 1
	}
	s := Shape{Send: 1, Recv: 1}
	switch kind {
	case plan.Barrier:
		return Shape{}
	case plan.Bcast:
		return Shape{Recv: 1}
	case plan.Scatter, plan.Scatterv:
		if atRoot == 1 && recv == buffer.InPlace {
			return Shape{Send: all, InPlace: true}
		}
		return Shape{Send: atRoot * all, Recv: 1}
	case plan.Gather, plan.Gatherv:
		s.Recv = atRoot * all
	case plan.ReduceTo:
		s.Recv = atRoot
	case plan.Allgather, plan.Allgatherv:
		s.Recv = all
	case plan.Alltoall, plan.Alltoallv:
		s.Send, s.Recv = all, all
	case plan.ReduceScatterBlock, plan.ReduceScatter:
		s.Send = all
	}
	if send == buffer.InPlace && s.Recv > 0 {
		s.Send, s.InPlace = 0, true
	} else if kind == plan.Exscan && c.Rank == 0 {
		s.Recv = 0
	}
	return s
}

// Describe checks a collective's arguments and fills in call, which must be zero.
func (c *Comm) Describe(a *Arguments, call *Collective) ArgumentError {
	if uint(a.Root) >= uint(len(c.Peers)) {
		return BadRoot
	}
	shape := c.Shape(a.Kind, a.Root, a.Send.Addr, a.Recv.Addr)
	call.Kind, call.Root, call.InPlace, call.Caller = a.Kind, a.Root, shape.InPlace, a.Caller
	if shape.Send > 0 {
		if !a.Send.Valid() {
			return BadSend
		}
		call.In = ItemsOf(a.Send, shape.Send)
	}
	if shape.Recv > 0 {
		if !a.Recv.Valid() {
			return BadRecv
		}
		call.Out = ItemsOf(a.Recv, shape.Recv)
		if call.In.item > 0 && call.Out.item > 0 && a.Send.Type == a.Recv.Type && a.aliased(c.Rank) {
			return Aliased
		}
		if shape.InPlace && a.Kind.OverwritesInput() {
			call.In = ItemsOf(a.Recv, len(c.Peers))
		}
	}
	// Rank 0 has no result, but must not go on alone when all the others refuse.
	if a.Kind == plan.Exscan && len(c.Peers) > 1 && call.In.item > 0 && a.Send.Addr == a.Recv.Addr && a.Send.Addr != 0 {
		return Aliased
	}
	if a.Kind.Reduces() && !call.SetOperator(a.Op, a.User, a.Send.Type) {
		return BadOp
	}
	return ArgumentsOK
}

// aliased reports whether the rank's own item is in the same place in both buffers.
func (a *Arguments) aliased(rank int) bool {
	send, recv := a.Send.Addr, a.Recv.Addr
	switch own := uintptr(rank * a.Recv.Count * a.Recv.Type.Extent()); a.Kind {
	case plan.Gather, plan.Allgather:
		recv += own
	case plan.Scatter:
		send += own
	}
	return send == recv && send != 0
}

// SetOperator makes call a reduction of t, and reports whether op is defined on t.
func (call *Collective) SetOperator(op reduce.Op, user raw.Ref[Operator], t *datatype.Type) bool {
	call.Element, call.User = raw.RefTo(t), user
	if user == 0 {
		call.Kernel = reduce.For(op, t)
	}
	return user != 0 || call.Kernel != 0
}
