package coll

// A broadcast among the nodes' leaders, and then on each node, wins on several nodes:
// the item crosses the network only once for each.
// Cost: that of the leaders' algorithm on N nodes, and one stage.
var (
	bcastLeaders2     = bcastByLeaders("leaders-2", bcastTree2)
	bcastLeaders8     = bcastByLeaders("leaders-8", bcastTree8)
	bcastLeadersChain = bcastByLeaders("leaders-pipeline", bcastChain)
	bcastLeadersRing  = bcastByLeaders("leaders-ring", bcastScatterRing)
)

func bcastByLeaders(name string, across *Algorithm) *Algorithm {
	return &Algorithm{Name: name, fits: severalNodes, least: across.least, build: func(b *builder, _ int) {
		g := b.byNode()
		// All ranks must cut and segment the item as the leaders do.
		leaders := across.Plan(b.amongLeaders(len(g.leaders)))
		b.plan.Parts, b.plan.Segment = leaders.Parts, leaders.Segment
		b.among(g.leaders, b.Root, func() { across.build(b, across.width) })
		b.spread(g, b.out(0, 1), 1)
	}, cost: func(e *estimate, _ int) {
		e.across(across, e.Nodes())
		e.nodeStage(e.widest(), 1, false)
	}}
}
