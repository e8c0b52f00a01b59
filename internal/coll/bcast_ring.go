package coll

// Scattering an item and passing its blocks round a ring wins when the blocks
// are large, since no rank sends the item more than once. The root, whose
// buffer may be read-only, stays out of the ring.
// Cost: n-1 rounds; each rank sends at most m bytes.
var bcastScatterRing = &Algorithm{Name: "scatter-ring", build: bcastByRing, cost: bcastByRingCost, fits: moreThanTwoRanks, minBytes: minSplitBytes}

func bcastByRing(b *builder, _ int) {
	others := b.Size - 1
	b.setParts(max(others, 1))
	item := b.out(0, 1)
	owner := func(block int) int { return (b.Root + 1 + block%others) % b.Size }
	if b.Rank == b.Root {
		for block := range others {
			b.send(owner(block), blocks(item, block, 1))
		}
		return
	}
	own := b.behind(b.Root + 1)
	b.recv(b.Root, blocks(item, own, 1))
	b.ring(item, own, owner(own+others-1), owner(own+1))
}

func bcastByRingCost(e *estimate, _ int) {
	others := max(e.Size-1, 1)
	e.send(work{others, 2*others - 1, others * others, e.bytes / others})
}
