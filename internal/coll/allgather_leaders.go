package coll

import "slices"

// The hierarchical allgather gathers on each node, runs Bruck's allgather among the node leaders,
// and broadcasts on each node. It wins on several nodes unless the items are large. Each node's
// ranks must be adjacent.
//
// Cost: log₂ N rounds over the network, for N nodes, of nm bytes in all; and two on-node stages.
var allgatherLeaders = &Algorithm{
	Name: "leaders", build: allgatherByLeaders,
	fits: func(c *Call) bool { return severalNodes(c) && c.contiguous() },
	cost: func(e *estimate, _ int) {
		rounds := logCeil(2, e.Nodes())
		e.add(onNode, work{1, e.maxPerNode(), 0, e.bytes})
		e.add(overNetwork, work{rounds, rounds, 0, e.Size * e.bytes / rounds})
		e.nodeStage(e.maxPerNode(), e.Size, false)
	},
}

func allgatherByLeaders(b *builder, _ int) {
	g, ranks := b.byNode(), b.Size
	if b.Rank != g.leader {
		b.send(g.leader, b.ownItem())
	} else {
		for _, rank := range g.own[1:] {
			b.recv(rank, b.out(rank, 1))
		}
		b.copy(b.out(b.Rank, 1), b.ownItem())
	}
	b.wait()
	b.among(g.leaders, b.Root, func() { b.bruck(append(slices.Clip(g.leaders), ranks)) })
	b.bcastInGroup(g, b.out(0, ranks), ranks)
}
