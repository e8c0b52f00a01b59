package coll

// Every rank posts its operand and combines all of them for itself, so each waits only
// once. That wins on a node for a small item, and on two ranks for most. On many ranks
// or with more data it is quicker to reduce up a tree, whose root posts the result.
// Cost: 1 round, in which a rank combines n items; or log_k n + 1 rounds, and (k-1) log_k n items.
var (
	allreduceShared = &Algorithm{Name: "shared", fits: onShelves, build: postAndFoldAll, cost: func(e *estimate, _ int) {
		e.add(byPost, work{e.passes(1, true), e.Size, e.Size * e.Size, e.bytes})
		e.combine(e.Size-1, e.Size*(e.Size-1), e.bytes/2)
	}}
	allreduceSharedTree = &Algorithm{Name: "shared-tree", fits: onShelves, width: 8, build: reduceAndPost, cost: reduceAndPostCost}
	allreduceSharedRoot = &Algorithm{Name: "shared-root", fits: onShelves, width: all, build: reduceAndPost, cost: reduceAndPostCost}
)

func postAndFoldAll(b *builder, _ int) {
	b.shares(1, 1, true)
	b.post(0, b.operand(), nothing)
	b.foldInto(b.out(0, 1), b.operands(b.Size, b.in(0, 1), b.operand()))
}

func reduceAndPost(b *builder, radix int) {
	b.shares(2, 1, true)
	b.reduceByPosts(b.tree(radix), 0, b.operand(), b.out(0, 1))
	b.bcastByPost(1, b.out(0, 1))
}

func reduceAndPostCost(e *estimate, radix int) {
	levels, children := fan(radix, e.Size)
	if e.CPUs > 0 { // the last to come is often the one that is waited for
		levels--
	}
	e.add(byPost, work{(levels + 1) * e.passes(1, true), children + 3, 3*e.Size - 2, e.bytes})
	e.combine(children, e.Size-1, e.bytes/2)
	if e.CPUs > 0 {
		e.time += turn * e.Size / e.CPUs / 2
	}
}
