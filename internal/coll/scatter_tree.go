package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// Scattering down a k-nomial tree wins for small items on many ranks. The flat tree moves each item
// once and needs no Temp, which suits all other cases, and Scatterv.
//
// Cost: log_k n rounds; the root sends (k-1) log_k n messages, (n-1)m bytes.
var (
	scatterTree2 = &Algorithm{Name: "tree-2", width: 2, build: scatterByTree, cost: relayCost, temps: relayTemps, packs: true}
	scatterTree8 = &Algorithm{Name: "tree-8", width: 8, build: scatterByTree, cost: relayCost, temps: relayTemps, packs: true}
	scatterFlat  = &Algorithm{Name: "flat", width: all, build: scatterByTree, cost: relayCost, temps: relayTemps, packs: true}
)

func scatterByTree(b *builder, radix int) { b.scatter(b.tree(radix), b.in(0, b.Size)) }

// scatter sends each item of the root's row to its rank's Out.
func (b *builder) scatter(n node, row plan.Span) {
	if b.Rank != b.Root {
		row = b.out(0, 1)
		if n.count > 1 {
			row = b.temp(n.count)
		}
		b.recv(n.parent, row)
		b.wait()
	}
	for _, child := range n.children() {
		b.send(child.leader, blocks(row, child.first-n.first, child.count))
	}
	if !b.InPlace || !b.Kind.Rooted() {
		b.copy(b.out(0, 1), blocks(row, b.Rank-n.first, 1))
	}
}
