package coll

// Gathering up a k-nomial tree wins for small items on many ranks. The flat tree moves each item
// once and needs no Temp, which suits all other cases, and Gatherv.
//
// Cost: log_k n rounds; the root receives (k-1) log_k n messages, (n-1)m bytes.
var (
	gatherTree2 = &Algorithm{Name: "tree-2", width: 2, build: gatherByTree, cost: relayCost, temps: relayTemps, packs: true}
	gatherTree8 = &Algorithm{Name: "tree-8", width: 8, build: gatherByTree, cost: relayCost, temps: relayTemps, packs: true}
	gatherFlat  = &Algorithm{Name: "flat", width: all, build: gatherByTree, cost: relayCost, temps: relayTemps, packs: true}
)

func gatherByTree(b *builder, radix int) { b.gather(b.tree(radix)) }

// gather brings every rank's item to the root's Out.
func (b *builder) gather(n node) {
	row := b.ownItem() // the items of n's branch
	switch {
	case b.Rank == b.Root:
		row = b.out(0, b.Size)
	case n.count > 1:
		row = b.temp(n.count)
	}
	for _, child := range n.children() {
		b.recv(child.leader, blocks(row, child.first-n.first, child.count))
	}
	b.copy(blocks(row, b.Rank-n.first, 1), b.ownItem())
	b.wait()
	if b.Rank != b.Root {
		b.send(n.parent, row)
	}
}
