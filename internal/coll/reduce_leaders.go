package coll

// Reducing each block of ranks on its node, and then among the blocks' leaders, wins on several nodes.
// Cost: one stage, and log_k B rounds over the network, for B blocks.
var (
	reduceLeaders2 = &Algorithm{Name: "leaders-2", fits: inBlocks, width: 2, build: reduceByLeaders, cost: reduceByLeadersCost, temps: leadersTemps}
	reduceLeaders8 = &Algorithm{Name: "leaders-8", fits: inBlocks, width: 8, build: reduceByLeaders, cost: reduceByLeadersCost, temps: leadersTemps}
)

func reduceByLeaders(b *builder, radix int) {
	g, result := b.byBlock(), b.rootsOut()
	held := b.collect(g, result)
	b.among(g.leaders, b.Root, func() { b.reduceUp(b.tree(radix), held, result) })
}

func reduceByLeadersCost(e *estimate, radix int) {
	e.nodeStage(e.block, 1, true)
	w := tree(radix, divCeil(e.Size, e.block), e.bytes)
	e.add(overWire, w)
	e.combine(w.busiest, 0, e.bytes)
}
