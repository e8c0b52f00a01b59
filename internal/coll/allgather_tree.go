package coll

// A flat gather followed by a broadcast wins for small items on an oversubscribed node, where the
// total number of messages matters most.
//
// Cost: 2 rounds; 2(n-1) messages in all, half of them of nm bytes.
var allgatherFlat = &Algorithm{Name: "flat", width: all, build: gatherAndBcast, cost: gatherAndBcastCost}

func gatherAndBcast(b *builder, radix int) {
	n := b.tree(radix)
	b.gather(n)
	b.wait()
	b.bcast(n, b.out(0, b.Size))
}

func gatherAndBcastCost(e *estimate, radix int) {
	e.send(tree(radix, e.Size, e.bytes))
	e.send(tree(radix, e.Size, e.Size*e.bytes))
}
