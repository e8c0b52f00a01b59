package coll

// Ranks post their shares and the root copies them out. That wins on a node unless they
// are so large that it pays to copy them only once.
// Cost: 1 round; the root copies nm bytes.
var gatherShared = &Algorithm{Name: "shared", fits: onShelves, build: gatherInMemory, cost: func(e *estimate, _ int) {
	e.add(byPost, work{divCeil(e.passes(1, false), 4), e.Size - 1, 2 * (e.Size - 1), e.bytes})
}}

func gatherInMemory(b *builder, _ int) {
	b.shares(1, 1, false)
	if b.Rank == b.Root {
		b.gatherPosts()
	} else {
		b.post(0, b.share(), nothing)
	}
}

// gatherPosts fills Out with every rank's share.
func (b *builder) gatherPosts() {
	b.copy(b.out(b.Rank, 1), b.share())
	for d := 1; d < b.Size; d++ {
		b.copy(b.out(b.ahead(d), 1), b.posted(0, b.ahead(d), b.in(0, 1)))
	}
}
