package coll

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// Inter describes a collective across an intercommunicator. Its ranks are those of the union of both groups.
//
// A broadcast goes down a tree of the other group. In a reduction each group that has operands combines them up
// its own tree, in the usual order, and its first rank passes the result across. Other kinds send each item straight to its rank.
//
// Cost: log₄ n + 1 rounds for a broadcast or a reduce, and twice that for an allreduce; otherwise as for Edges.
type Inter struct {
	Kind          plan.Kind // not a barrier, a scan or a reduce-scatter; the last is a Partial allreduce
	Partial       bool      // as in Call
	Rank          int
	Root          int // in a kind that has one; negative on the other ranks of the root's group
	Local, Remote []int
}

const (
	interRadix = 4
	// interPassBytes keeps the Temp of a reduction within the scratch limit.
	interPassBytes = ScratchLimit / (2 * interRadix)
)

// Edges returns whose data the rank gets, and who gets its own.
func (c Inter) Edges() (e Edges) {
	switch {
	case !c.Kind.Rooted():
		return Edges{Sources: c.Remote, Targets: c.Remote}
	case c.Root == c.Rank:
		e.Sources = c.Remote
	case c.Root >= 0:
		e.Targets = []int{c.Root}
	}
	if c.Kind == plan.Bcast || c.Kind.Scatters() {
		e.Sources, e.Targets = e.Targets, e.Sources
	}
	return e
}

// Plan returns the rank's steps.
func (c Inter) Plan() *plan.Plan {
	b := newBuilder(Call{Kind: c.Kind, Rank: c.Rank, Partial: c.Partial})
	if c.Kind.Reduces() {
		b.plan.PassBytes = interPassBytes
	}
	bcast := func() { b.bcast(b.tree(interRadix), b.out(0, 1)) }
	switch {
	case c.Kind != plan.Bcast && !c.Kind.Reduces():
		return c.Edges().Plan(c.Kind)
	case c.Kind == plan.Allreduce:
		c.reduceTo(b, c.Remote[0])
		if c.Rank == c.Local[0] {
			b.recv(c.Remote[0], b.out(0, 1))
			b.wait()
		}
		b.among(c.Local, c.Local[0], bcast)
	case c.Root < 0:
	case c.Kind == plan.Bcast && c.Root == c.Rank:
		b.among(slices.Concat([]int{c.Root}, c.Remote), c.Root, bcast)
	case c.Kind == plan.Bcast:
		b.among(slices.Concat([]int{c.Root}, c.Local), c.Root, bcast)
	case c.Root == c.Rank:
		b.recv(c.Remote[0], b.out(0, 1))
	default:
		c.reduceTo(b, c.Root)
	}
	return b.finish()
}

// reduceTo combines the operands of the rank's group, and sends the result to a rank of the other.
func (c Inter) reduceTo(b *builder, target int) {
	var result plan.Span
	b.among(c.Local, c.Local[0], func() { result = b.reduceUp(b.tree(interRadix), b.in(0, 1), nothing) })
	if c.Rank == c.Local[0] {
		b.send(target, result)
	}
}
