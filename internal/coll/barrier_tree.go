package coll

// Gathering and releasing over a tree wins on a crowded node, since it sends the
// fewest messages and, when flat, makes each rank wait only once.
// Cost: 2 log_k n rounds; 2(n-1) messages in all.
var (
	barrierTree8 = &Algorithm{Name: "tree-8", width: 8, build: gatherAndRelease, cost: gatherAndReleaseCost}
	barrierFlat  = &Algorithm{Name: "flat", width: all, build: gatherAndRelease, cost: gatherAndReleaseCost}
)

func gatherAndRelease(b *builder, radix int) {
	n := b.tree(radix)
	b.arrive(n)
	b.bcast(n, nothing)
}

// arrive tells the root when all ranks have come.
func (b *builder) arrive(n node) {
	for _, child := range n.children() {
		b.recv(child.leader, nothing)
	}
	b.wait()
	if b.Rank != b.Root {
		b.send(n.parent, nothing)
	}
}

func gatherAndReleaseCost(e *estimate, radix int) {
	e.send(tree(radix, e.Size, 0))
	e.send(tree(radix, e.Size, 0))
}
