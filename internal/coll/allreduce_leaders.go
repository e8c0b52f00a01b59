package coll

// The hierarchical allreduce reduces within each aligned group of ranks (see hierarchy.go), runs an
// allreduce among the groups' leaders, and broadcasts in each group. It wins on several nodes.
// Where nodes are so uneven that there are no such groups, "leaders-tree" reduces up one tree over
// all ranks, and only its broadcast goes by nodes.
//
// Cost: that of the leaders' algorithm, and two on-node stages.
var (
	allreduceLeadersDoubling = allreduceByLeaders("leaders-doubling", allreduceDoubling)
	allreduceLeadersHalving  = allreduceByLeaders("leaders-halving", allreduceHalving)
	allreduceLeadersTree     = &Algorithm{Name: "leaders-tree", fits: severalNodes, width: 4, build: reduceAndBcastByNodes, temps: treeTemps, cost: func(e *estimate, radix int) {
		up := tree(radix, e.Size, e.bytes)
		e.add(onNode, up)
		e.combine(up.busiest, 0, e.bytes)
		e.add(overNetwork, tree(radix, 2*e.Nodes(), e.bytes))
		e.add(overNetwork, tree(radix, e.Nodes(), e.bytes))
		e.nodeStage(e.maxPerNode(), 1, false)
	}}
)

func allreduceByLeaders(name string, across *Algorithm) *Algorithm {
	return &Algorithm{Name: name, fits: hasAlignedGroups, minBytes: across.minBytes, temps: leadersTemps, build: func(b *builder, _ int) {
		g := b.byAlignedGroup()
		b.plan.Parts = across.Plan(b.amongLeaders(len(g.leaders))).Parts
		b.reduceInGroup(g, b.out(0, 1))
		b.among(g.leaders, b.Root, func() {
			b.InPlace = true
			across.build(b, across.width)
		})
		b.bcastInGroup(g, b.out(0, 1), 1)
	}, cost: func(e *estimate, _ int) {
		e.nodeStage(e.groupSize, 1, true)
		e.across(across, divCeil(e.Size, e.groupSize))
		e.nodeStage(e.groupSize, 1, false)
	}}
}

func reduceAndBcastByNodes(b *builder, radix int) {
	g := b.byNode()
	b.reduceUp(b.tree(radix), b.operand(), b.out(0, 1))
	b.among(g.leaders, b.Root, func() { b.bcast(b.tree(radix), b.out(0, 1)) })
	b.bcastInGroup(g, b.out(0, 1), 1)
}
