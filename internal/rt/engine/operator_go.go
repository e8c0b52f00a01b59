package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Operator is a user's reduction: it sets inout[i] = in[i] ∘ inout[i] for count
// elements in their native layout. It runs without the lock, so it may call MPI.
type Operator func(in, inout uintptr, count int)

// operatorChunk bounds the bytes of an operand that are copied at a time for an operator, unless one element has more.
const operatorChunk = 256 << 10

// combination is a step that sets dst = left ∘ right with a user's operator.
type combination struct {
	op               Operator
	t                *datatype.Type
	dst, left, right Data
	rightIsSpent     bool // it may be overwritten
}

// callBack takes one collective through a step that needs its user's operator.
func (e *Engine) callBack() {
	n := first[run](&e.callbacks)
	e.callbacks.remove(&n.chain)
	s := &n.plan.Ptr().Steps[n.step]
	c := combination{*n.user.Ptr(), n.element.Ptr(), n.data(&s.Dst), n.data(&s.Src), n.data(&s.Right), s.Right.Buffer == plan.Temp}
	if c.dst.size > 0 {
		e.combine(&c)
	}
	if e.halted == nil {
		n.step++
		e.interpret(n)
		e.settle()
	}
}

// combine lets go of the lock meanwhile.
func (e *Engine) combine(c *combination) {
	if c.t.Dense(2) && (c.dst != c.left || c.rightIsSpent) {
		e.Unlock()
		defer e.Lock() // even if the operator panics
		c.applyInPlace()
		return
	}
	// The copies are laid out as the program's own elements are.
	count := min(max(operatorChunk/max(c.t.Size(), c.t.Extent(), -c.t.Extent()), 1), c.dst.size/c.t.Size())
	reach := (count - 1) * c.t.Extent()
	low := (c.t.TrueLB() + min(reach, 0)) &^ (cacheLine - 1) // keeps the elements aligned
	// An operator that assigns whole structs writes their padding too.
	room := int(wholeLines(c.t.TrueLB()+c.t.TrueExtent()+max(reach, 0)-low)) + cacheLine
	scratch := e.memory.alloc(2*room + bounceSize)
	e.Unlock()
	defer func() {
		e.Lock()
		e.memory.free(scratch, 2*room+bounceSize)
	}()
	c.applyToCopies(count, scratch-uintptr(low), scratch+uintptr(room-low), scratch+uintptr(2*room))
}

// applyInPlace is for elements without gaps.
func (c *combination) applyInPlace() {
	inout := &c.dst
	if c.dst == c.left {
		inout = &c.right
	} else if c.dst != c.right {
		raw.Copy(c.dst.addr, c.right.addr, c.dst.size)
	}
	c.op(c.left.elements(c.t), inout.elements(c.t), c.dst.size/c.t.Size())
	if inout != &c.dst {
		raw.Copy(c.dst.addr, inout.addr, c.dst.size)
	}
}

// applyToCopies works on so many elements at a time, in two arrays of them.
func (c *combination) applyToCopies(count int, inArray, inoutArray, bounce uintptr) {
	native := c.left.layout.Ptr() == c.t || c.t.Dense(2)
	for at := 0; at < c.dst.size; at += count * c.t.Size() {
		size := min(count*c.t.Size(), c.dst.size-at)
		elements := size / c.t.Size()
		dst, in, right := c.dst.Part(at, size), c.left.Part(at, size), c.right.Part(at, size)
		if !native {
			copied := DataOf(inArray, elements, c.t)
			copyThrough(bounce, &copied, &in)
			in = copied
		}
		inout := DataOf(inoutArray, elements, c.t)
		copyThrough(bounce, &inout, &right)
		c.op(in.elements(c.t), inout.elements(c.t), elements)
		copyThrough(bounce, &dst, &inout)
	}
}
