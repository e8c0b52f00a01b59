package coll

// Recursive halving, then the same rounds backwards to share the pieces, wins
// for a large item. It does so on 2 ranks too, where it halves the arithmetic.
// Cost: 2 lg rounds; a rank sends under 2m bytes and combines under m (twice
// that if it plays two seats).
var allreduceHalving = &Algorithm{Name: "halving", least: worthCutting, build: allreduceByHalving, cost: allreduceByHalvingCost, temps: butterflyTemps}

func allreduceByHalving(b *builder, _ int) {
	b.cut(ceilPow2(b.Size))
	item := b.butterfly(b.out(0, 1))
	for bit := b.lastLimit(b.Rank) / 2; bit > 0; bit /= 2 {
		// An empty seat needs no result, and its player has what it would send.
		for _, seat := range b.seats() {
			if partner := seat ^ bit; partner < b.Size {
				b.send(partner, b.pieceOf(item, seat, 2*bit))
			}
		}
		b.recv(b.player(b.Rank^bit), b.pieceOf(item, b.Rank^bit, 2*bit))
		b.wait()
	}
}

func allreduceByHalvingCost(e *estimate, _ int) {
	e.halving(true)
	e.halving(false)
}
