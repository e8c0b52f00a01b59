package coll

// Reducing each block of ranks on its node, an allreduce among the blocks' leaders, and a
// broadcast in each block wins on several nodes. Where nodes are so uneven that there are no
// blocks, the reduction goes up one tree, and only the broadcast is by nodes.
// Cost: that of the leaders' algorithm, between two stages.
var (
	allreduceLeadersDoubling = allreduceByLeaders("leaders-doubling", allreduceDoubling)
	allreduceLeadersHalving  = allreduceByLeaders("leaders-halving", allreduceHalving)
	allreduceLeadersTree     = &Algorithm{Name: "leaders-tree", fits: severalNodes, width: 4, build: reduceAndSpread, temps: treeTemps, cost: func(e *estimate, radix int) {
		up := tree(radix, e.Size, e.bytes)
		e.add(onNode, up)
		e.combine(up.busiest, 0, e.bytes)
		e.add(overWire, tree(radix, 2*e.Nodes(), e.bytes))
		e.add(overWire, tree(radix, e.Nodes(), e.bytes))
		e.nodeStage(e.widest(), 1, false)
	}}
)

func allreduceByLeaders(name string, across *Algorithm) *Algorithm {
	return &Algorithm{Name: name, fits: inBlocks, least: across.least, temps: leadersTemps, build: func(b *builder, _ int) {
		g := b.byBlock()
		b.plan.Parts = across.Plan(b.amongLeaders(len(g.leaders))).Parts
		b.collect(g, b.out(0, 1))
		b.among(g.leaders, b.Root, func() {
			b.InPlace = true
			across.build(b, across.width)
		})
		b.spread(g, b.out(0, 1), 1)
	}, cost: func(e *estimate, _ int) {
		e.nodeStage(e.block, 1, true)
		e.across(across, divCeil(e.Size, e.block))
		e.nodeStage(e.block, 1, false)
	}}
}

func reduceAndSpread(b *builder, radix int) {
	g := b.byNode()
	b.reduceUp(b.tree(radix), b.operand(), b.out(0, 1))
	b.among(g.leaders, b.Root, func() { b.bcast(b.tree(radix), b.out(0, 1)) })
	b.spread(g, b.out(0, 1), 1)
}
