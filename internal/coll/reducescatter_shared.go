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
	result := b.out(0, 1)
	if b.InPlace && b.Kind.IsVector() { // Out may overlap a part of the rank's own operand
		result = nothing
	}
	b.copy(b.out(0, 1), b.reduceInto(result, b.operands(b.Size, own, own)))
}
