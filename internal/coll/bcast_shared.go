package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// In the shared-memory broadcast, the root posts the item once and the others copy it out. It wins
// on one node at almost any size.
//
// Cost: 1 round; every rank copies m bytes.
var bcastShared = &Algorithm{Name: "shared", fits: canPost, build: buildBcastShared, cost: func(e *estimate, _ int) {
	e.add(byPost, work{divCeil(e.passes(1, false), 4), 1, e.Size, e.bytes})
}}

func buildBcastShared(b *builder, _ int) {
	b.usePosts(1, 1, false)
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
