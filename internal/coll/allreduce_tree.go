package coll

// A reduce followed by a broadcast wins on an oversubscribed node, since it does the least total
// work and, when flat, makes each rank wait only once.
//
// Cost: 2 log_k n rounds; 2(n-1) messages of m bytes in all.
var (
	allreduceTree4 = &Algorithm{Name: "tree-4", width: 4, build: reduceAndBcast, cost: reduceAndBcastCost, temps: treeTemps}
	allreduceFlat  = &Algorithm{Name: "flat", width: all, build: reduceAndBcast, cost: reduceAndBcastCost, temps: treeTemps}
)

func reduceAndBcast(b *builder, radix int) {
	n := b.tree(radix)
	b.reduceUp(n, b.operand(), b.out(0, 1))
	b.bcast(n, b.out(0, 1))
}

func reduceAndBcastCost(e *estimate, radix int) {
	reduceByTreeCost(e, radix)
	bcastByTreeCost(e, radix)
}
