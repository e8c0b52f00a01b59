package coll

// In the shared-memory allgather, every rank posts its item once and copies out all the others. It
// wins on one node at almost any size.
//
// Cost: 1 round; a rank copies (n+1)m bytes.
var allgatherShared = &Algorithm{Name: "shared", fits: canPost, build: allgatherByPosts, cost: func(e *estimate, _ int) {
	e.add(byPost, work{e.passes(1, true), e.Size, e.Size * e.Size, e.bytes})
}}

func allgatherByPosts(b *builder, _ int) {
	b.usePosts(1, 1, true)
	b.post(0, b.ownItem(), nothing)
	b.gatherPosts(b.in(0, 1), b.ownItem())
}
