package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// In the shared-memory gather, ranks post their items and the root copies them out. It wins on one
// node unless the items are so large that a single copy pays.
//
// Cost: 1 round; the root copies nm bytes.
var gatherShared = &Algorithm{Name: "shared", fits: canPost, build: gatherByPosts, cost: func(e *estimate, _ int) {
	e.add(byPost, work{divCeil(e.passes(1, false), 4), e.Size - 1, 2 * (e.Size - 1), e.bytes})
}}

func gatherByPosts(b *builder, _ int) {
	b.usePosts(1, 1, false)
	if b.Rank == b.Root {
		b.gatherPosts(b.in(0, 1), b.ownItem())
	} else {
		b.post(0, b.ownItem(), nothing)
	}
}

// gatherPosts fills Out with own, and with the item that place names in each other rank's post.
func (b *builder) gatherPosts(place, own plan.Span) {
	b.copy(b.out(b.Rank, 1), own)
	for d := 1; d < b.Size; d++ {
		b.copy(b.out(b.ahead(d), 1), b.posted(0, b.ahead(d), place))
	}
}
