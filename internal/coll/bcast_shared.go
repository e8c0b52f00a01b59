package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// The root posts the item once, and all the others copy it out. That wins on a node at almost any size.
// Cost: 1 round; every rank copies m bytes.
var bcastShared = &Algorithm{Name: "shared", fits: onShelves, build: bcastInMemory, cost: func(e *estimate, _ int) {
	e.add(byPost, work{divCeil(e.passes(1, false), 4), 1, e.Size, e.bytes})
}}

func bcastInMemory(b *builder, _ int) {
	b.shares(1, 1, false)
	b.bcastByPost(0, b.out(0, 1))
}

func (b *builder) bcastByPost(round int, data plan.Span) {
	switch {
	case b.Size == 1:
	case b.Rank == b.Root:
		b.post(round, data, nothing)
	case data == nothing:
		b.await(round, b.Root)
	default:
		b.copy(data, b.posted(round, b.Root, data))
	}
}
