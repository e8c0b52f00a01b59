package coll

// The root posts its whole row, and each rank copies its own item out. That wins on a
// node unless the items are so large that it pays to copy them only once.
// Cost: 1 round; the root copies nm bytes.
var scatterShared = &Algorithm{Name: "shared", fits: onShelvesInRows, build: scatterInMemory, cost: func(e *estimate, _ int) {
	e.add(byPost, work{divCeil(e.passes(e.Size, false), 4), 1, 2, (e.Size - 1) * e.bytes})
	e.strides(e.passes(e.Size, false))
}}

func scatterInMemory(b *builder, _ int) {
	own := b.in(b.Rank, 1)
	b.shares(1, b.Size, false)
	if b.Rank != b.Root {
		b.copy(b.out(0, 1), b.posted(0, b.Root, own))
		return
	}
	b.post(0, b.in(0, b.Size), own)
	if !b.InPlace {
		b.copy(b.out(0, 1), own)
	}
}
