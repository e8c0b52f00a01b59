package coll

// In the shared-memory alltoall, every rank posts its whole send buffer and copies its own item out
// of each other rank's. It wins on one node unless the items are so large that a single copy pays.
//
// Cost: 1 round; a rank copies 2nm bytes.
var alltoallShared = &Algorithm{Name: "shared", fits: canPostRows, build: alltoallByPosts, cost: postRowsCost}

func alltoallByPosts(b *builder, _ int) {
	own := b.in(b.Rank, 1)
	b.usePosts(1, b.Size, true)
	b.post(0, b.in(0, b.Size), own)
	b.gatherPosts(own, own)
}

func postRowsCost(e *estimate, _ int) {
	n, passes := e.Size, e.passes(e.Size, true)
	e.add(byPost, work{passes, n * passes, n * n * passes, 2 * (n - 1) * e.bytes / n / passes})
	e.strides(passes)
}
