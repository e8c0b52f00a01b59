package coll

// Every rank posts its share once, and copies out all the others'. That wins on a node at almost any size.
// Cost: 1 round; a rank copies (n+1)m bytes.
var allgatherShared = &Algorithm{Name: "shared", fits: onShelves, build: allgatherInMemory, cost: func(e *estimate, _ int) {
	e.add(byPost, work{e.passes(1, true), e.Size, e.Size * e.Size, e.bytes})
}}

func allgatherInMemory(b *builder, _ int) {
	b.shares(1, 1, true)
	b.post(0, b.share(), nothing)
	b.gatherPosts()
}
