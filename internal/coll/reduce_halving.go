package coll

// Rabenseifner's reduce does recursive halving, then gathers the pieces. It wins for a large item
// when every rank has a CPU, since all of them share the arithmetic.
//
// Cost: lg+1 rounds; a rank sends and combines about m bytes (twice that if it acts for two virtual
// ranks; see butterfly.go), and the root then receives m in n-1 messages.
var reduceHalving = &Algorithm{Name: "halving", minBytes: minSplitBytes, build: reduceByHalving, cost: reduceByHalvingCost, temps: butterflyTemps}

func reduceByHalving(b *builder, _ int) {
	b.setParts(ceilPow2(b.Size))
	item := b.butterfly(b.rootsOut())
	if b.Rank != b.Root {
		b.send(b.Root, b.pieceOf(item, b.Rank, b.lastLimit(b.Rank)))
		return
	}
	for d := 1; d < b.Size; d++ {
		peer := b.ahead(d)
		b.recv(peer, b.pieceOf(item, peer, b.lastLimit(peer)))
	}
}

func reduceByHalvingCost(e *estimate, _ int) {
	e.halving(true)
	e.send(tree(all, e.Size, e.bytes/e.Size))
	e.wait(logCeil(2, e.Size))
}
