package coll

import "github.com/tutti-mpi/tutti/internal/plan"

// A k-nomial broadcast wins unless the item is large. The longer a send keeps
// its sender busy, the smaller the best radix. Flat, it is a loop of sends.
// Cost: log_k n rounds; the root sends (k-1) log_k n messages of m bytes.
var (
	bcastTree2 = &Algorithm{"tree-2", bcastByTree, 2}
	bcastTree4 = &Algorithm{"tree-4", bcastByTree, 4}
	bcastTree8 = &Algorithm{"tree-8", bcastByTree, 8}
	bcastFlat  = &Algorithm{"flat", bcastByTree, all}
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
