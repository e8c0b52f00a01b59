package coll

// A fan-in and fan-out over a tree wins on an oversubscribed node, since it sends the fewest
// messages and, when flat, makes each rank wait only once.
//
// Cost: 2 log_k n rounds; 2(n-1) messages in all.
var (
	barrierTree8 = &Algorithm{Name: "tree-8", width: 8, build: fanInAndOut, cost: fanInAndOutCost}
	barrierFlat  = &Algorithm{Name: "flat", width: all, build: fanInAndOut, cost: fanInAndOutCost}
)

func fanInAndOut(b *builder, radix int) {
	n := b.tree(radix)
	b.fanIn(n)
	b.bcast(n, nothing)
}

// fanIn tells the root, by messages, when all ranks have arrived.
func (b *builder) fanIn(n node) {
	for _, child := range n.children() {
		b.recv(child.leader, nothing)
	}
	b.wait()
	if b.Rank != b.Root {
		b.send(n.parent, nothing)
	}
}

func fanInAndOutCost(e *estimate, radix int) {
	e.send(tree(radix, e.Size, 0)) // in
	e.send(tree(radix, e.Size, 0)) // out
}
