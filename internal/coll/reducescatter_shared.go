package coll

// In the shared-memory reduce-scatter, every rank posts its whole send buffer and combines its own
// item of every post. It wins on one node.
//
// Cost: 1 round; a rank copies nm bytes and combines as many.
var reduceScatterShared = &Algorithm{Name: "shared", fits: canPostRows, build: reduceScatterByPosts, cost: postRowsCost}

func reduceScatterByPosts(b *builder, _ int) {
	own := b.in(b.Rank, 1)
	b.usePosts(1, b.Size, true)
	b.post(0, b.in(0, b.Size), own)
	b.reduceInto(b.out(0, 1), b.operands(b.Size, own, own))
}
