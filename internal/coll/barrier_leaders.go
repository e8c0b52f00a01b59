package coll

// Meeting on each node, and then only its leader with the others, wins on several nodes.
// Cost: log_k N rounds of k-1 messages over the network, for N nodes, between two stages.
var (
	barrierLeaders2 = &Algorithm{Name: "leaders-2", fits: severalNodes, width: 2, build: meetByLeaders, cost: meetByLeadersCost}
	barrierLeaders8 = &Algorithm{Name: "leaders-8", fits: severalNodes, width: 8, build: meetByLeaders, cost: meetByLeadersCost}
)

func meetByLeaders(b *builder, radix int) {
	g, posts := b.byNode(), b.postInStages(1)
	b.among(g.own, g.leader, func() {
		if posts {
			b.arriveByPosts(b.tree(all))
		} else {
			b.arrive(b.tree(4))
		}
	})
	b.among(g.leaders, b.Root, func() { disseminate(b, radix) })
	b.spread(g, nothing, 1)
}

func meetByLeadersCost(e *estimate, radix int) {
	e.nodeStage(e.widest(), 1, true)
	e.add(overWire, tree(radix, e.Nodes(), 0))
	e.nodeStage(e.widest(), 1, false)
}
