package coll

// The hierarchical reduce runs within each aligned group of ranks (see hierarchy.go) and then among
// the groups' leaders. It wins on several nodes.
//
// Cost: one on-node stage, and log_k G rounds over the network, for G groups.
var (
	reduceLeaders2 = &Algorithm{Name: "leaders-2", fits: hasAlignedGroups, width: 2, build: reduceByLeaders, cost: reduceByLeadersCost, temps: leadersTemps}
	reduceLeaders8 = &Algorithm{Name: "leaders-8", fits: hasAlignedGroups, width: 8, build: reduceByLeaders, cost: reduceByLeadersCost, temps: leadersTemps}
)

func reduceByLeaders(b *builder, radix int) {
	g, result := b.byAlignedGroup(), b.rootsOut()
	held := b.reduceInGroup(g, result)
	b.among(g.leaders, b.Root, func() { b.reduceUp(b.tree(radix), held, result) })
}

func reduceByLeadersCost(e *estimate, radix int) {
	e.nodeStage(e.groupSize, 1, true)
	w := tree(radix, divCeil(e.Size, e.groupSize), e.bytes)
	e.add(overNetwork, w)
	e.combine(w.busiest, 0, e.bytes)
}
