package coll

// Every rank posts its whole row, and combines its own item of each where that lies. This wins on a node.
// Cost: 1 round; a rank copies nm bytes and combines as many.
var reduceScatterShared = &Algorithm{Name: "shared", fits: onShelvesInRows, build: reduceScatterInMemory, cost: postRowsCost}

func reduceScatterInMemory(b *builder, _ int) {
	own := b.in(b.Rank, 1)
	b.shares(1, b.Size, true)
	b.post(0, b.in(0, b.Size), own)
	b.foldInto(b.out(0, 1), b.operands(b.Size, own, own))
}
