package coll

// Reducing all the items to one rank and scattering them wins for tiny items on
// many ranks.
// Cost: 2 log_k n rounds, half of them with messages of nm bytes. Temp holds up
// to (k+1)n items.
var reduceScatterTree4 = &Algorithm{"tree-4", reduceAndScatter, 4}

func reduceAndScatter(b *builder, radix int) {
	n := b.tree(radix)
	b.scatter(n, b.reduceUp(n, b.in(0, b.Size), nothing))
}
