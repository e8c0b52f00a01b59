package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// A k-nomial broadcast wins unless the item is large. The longer a send keeps
// its sender busy, the smaller the best radix. Flat, it is a loop of sends.
// Cost: log_k n rounds; the root sends (k-1) log_k n messages of m bytes.
var (
	bcastTree2 = &Algorithm{Name: "tree-2", width: 2, build: bcastByTree, cost: bcastByTreeCost}
	bcastTree4 = &Algorithm{Name: "tree-4", width: 4, build: bcastByTree, cost: bcastByTreeCost}
	bcastTree8 = &Algorithm{Name: "tree-8", width: 8, build: bcastByTree, cost: bcastByTreeCost}
	bcastFlat  = &Algorithm{Name: "flat", width: all, build: bcastByTree, cost: bcastByTreeCost}
)

func bcastByTree(b *builder, radix int) { b.bcast(b.tree(radix), b.out(0, 1)) }

// bcast passes data down a tree.
func (b *builder) bcast(n node, data plan.Span) {
	if b.Rank != b.Root {
		b.recv(n.parent, data)
		b.wait()
	}
	for _, child := range n.children() {
		b.send(child.leader, data)
	}
}

func bcastByTreeCost(e *estimate, radix int) {
	e.send(tree(radix, e.Size, e.bytes))
}
