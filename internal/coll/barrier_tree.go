package coll

// Gathering and releasing over a tree wins on a crowded node, since it sends the
// fewest messages and, when flat, makes each rank wait only once.
// Cost: 2 log_k n rounds; 2(n-1) messages in all.
var (
	barrierTree8 = &Algorithm{"tree-8", gatherAndRelease, 8}
	barrierFlat  = &Algorithm{"flat", gatherAndRelease, all}
)

func gatherAndRelease(b *builder, radix int) {
	n := b.tree(radix)
	for _, child := range n.children() {
		b.recv(child.leader, nothing)
	}
	b.wait()
	if b.Rank != b.Root {
		b.send(n.parent, nothing)
	}
	b.bcast(n, nothing)
}
