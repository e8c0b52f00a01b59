package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// In the shared-memory scan, every rank posts its operand and combines those up to its own. It wins
// on one node for a small item.
//
// Cost: 1 round; the last rank combines n items.
var scanShared = &Algorithm{Name: "shared", fits: canPost, build: scanByPosts, cost: func(e *estimate, _ int) {
	e.add(byPost, work{divCeil(e.passes(1, false), 4), e.Size - 1, e.Size * e.Size / 2, e.bytes})
	e.combine(e.Size-1, e.Size*(e.Size-1)/2, e.bytes/2)
}}

func scanByPosts(b *builder, _ int) {
	b.usePosts(1, 1, false)
	if b.Rank < b.Size-1 {
		b.post(0, b.operand(), nothing)
	}
	ranks := b.Rank
	if b.Kind == plan.Scan {
		ranks++
	}
	if ranks > 0 {
		b.reduceInto(b.out(0, 1), b.operands(ranks, b.in(0, 1), b.operand()))
	}
}
