package coll

// Reducing all the items to one rank and scattering them wins for tiny items on
// many ranks.
// Cost: 2 log_k n rounds, half of them with messages of nm bytes. Temp holds up
// to (k+1)n items.
var reduceScatterTree4 = &Algorithm{Name: "tree-4", width: 4, build: reduceAndScatter, cost: reduceAndScatterCost, packs: true, temps: func(c *Call, radix int) int {
	return (radix + 1) * c.Size
}}

func reduceAndScatter(b *builder, radix int) {
	n := b.tree(radix)
	b.scatter(n, b.reduceUp(n, b.in(0, b.Size), nothing))
}

func reduceAndScatterCost(e *estimate, radix int) {
	w := tree(radix, e.Size, e.Size*e.bytes)
	e.send(w)
	e.combine(w.busiest, w.total, w.bytes)
	relayCost(e, radix)
}
