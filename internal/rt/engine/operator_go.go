package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// combination is a step that sets dst = left ∘ right with a user's operator.
type combination struct {
	op               Operator
	t                *datatype.Type
	dst, left, right buffer.Buffer
	rightIsTemp      bool // so it may be overwritten
}

// runOperator takes the first collective that awaits its user's operator through that step.
func (e *Engine) runOperator() {
	r := list.First[Request](&e.awaitingOperator)
	e.resume(r)
	n := r.run.Ptr()
	s, ps := &n.plan.Ptr().Steps[n.step], n.passes.Ptr()
	c := combination{*ps.user.Ptr(), ps.element.Ptr(), n.own(&s.Dst), n.own(&s.Src), n.own(&s.Right), s.Right.Buffer == plan.Temp}
	if c.dst.Size() > 0 {
		c.apply(e)
	}
	if e.halted == nil {
		n.step++
		n.interpret()
		e.runRunnable()
	}
}

// apply releases the engine's lock meanwhile.
func (c *combination) apply(e *Engine) {
	if c.t.Dense(2) && (c.dst != c.left || c.rightIsTemp) {
		e.Unlock()
		defer e.Lock() // even if the operator panics
		c.applyInPlace()
		return
	}
	// The copies are laid out as the program's own elements are.
	count := min(max(operatorChunk/max(c.t.Size(), c.t.Extent(), -c.t.Extent()), 1), c.dst.Size()/c.t.Size())
	last := (count - 1) * c.t.Extent()
	low := (c.t.TrueLB() + min(last, 0)) &^ (cpu.CacheLine - 1) // keeps the elements aligned
	// An operator that assigns whole structs writes their padding too.
	room := cpu.WholeLines(c.t.TrueLB()+c.t.TrueExtent()+max(last, 0)-low) + cpu.CacheLine
	scratch := e.memory.Alloc(2*room + buffer.BounceSize)
	e.Unlock()
	defer func() {
		e.Lock()
		e.memory.Free(scratch, 2*room+buffer.BounceSize)
	}()
	c.applyToCopies(count, scratch-uintptr(low), scratch+uintptr(room-low), scratch+uintptr(2*room))
}

// applyInPlace is for elements without gaps.
func (c *combination) applyInPlace() {
	inout, size := &c.dst, c.dst.Size()
	if c.dst == c.left {
		inout = &c.right
	} else if c.dst != c.right {
		raw.Copy(c.dst.Addr(), c.right.Addr(), size)
	}
	c.op(c.left.Elements(c.t), inout.Elements(c.t), size/c.t.Size())
	if inout != &c.dst {
		raw.Copy(c.dst.Addr(), inout.Addr(), size)
	}
}

// applyToCopies works on so many elements at a time, in two arrays of them.
func (c *combination) applyToCopies(count int, inArray, inoutArray, bounce uintptr) {
	native := c.left.Layout() == c.t || c.t.Dense(2)
	for at := 0; at < c.dst.Size(); at += count * c.t.Size() {
		size := min(count*c.t.Size(), c.dst.Size()-at)
		elements := size / c.t.Size()
		in := c.left.Part(at, size)
		if !native {
			copied := buffer.Of(inArray, elements, c.t)
			buffer.CopyThrough(copied, in, bounce)
			in = copied
		}
		inout := buffer.Of(inoutArray, elements, c.t)
		buffer.CopyThrough(inout, c.right.Part(at, size), bounce)
		c.op(in.Elements(c.t), inout.Elements(c.t), elements)
		buffer.CopyThrough(c.dst.Part(at, size), inout, bounce)
	}
}
