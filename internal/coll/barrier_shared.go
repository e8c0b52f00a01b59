package coll

// In shared memory every rank posts once and looks at every other's post, so each waits only
// once. That wins on a node until its ranks are so many that looking up a tree is quicker.
// Cost: 1 round of n-1 reads; as a tree, 2 rounds of posts and log_k n + 1 waits.
var (
	barrierShared = &Algorithm{Name: "shared", fits: onShelves, build: postAndAwaitAll, cost: func(e *estimate, _ int) {
		e.add(byPost, work{1, e.Size, e.Size * e.Size, 0})
	}}
	barrierSharedTree = &Algorithm{Name: "shared-tree", fits: onShelves, width: 16, build: postUpTree, cost: func(e *estimate, radix int) {
		levels, children := fan(radix, e.Size)
		e.add(byPost, work{levels + 1, children + 2, 3 * e.Size, 0})
	}}
)

func postAndAwaitAll(b *builder, _ int) {
	b.shares(1, 1, true)
	b.post(0, nothing, nothing)
	for d := 1; d < b.Size; d++ {
		b.await(0, b.ahead(d))
	}
}

func postUpTree(b *builder, radix int) {
	b.shares(2, 1, true)
	b.arriveByPosts(b.tree(radix))
	b.bcastByPost(1, nothing)
}

// arriveByPosts tells the root when all ranks have come.
func (b *builder) arriveByPosts(n node) {
	for _, child := range n.children() {
		b.await(0, child.leader)
	}
	if b.Rank != b.Root {
		b.post(0, nothing, nothing)
	}
}
