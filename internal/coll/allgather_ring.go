package coll

// A ring wins for large items on many ranks: each rank talks to two others only,
// and passes on what is still in its cache.
// Cost: n-1 rounds of one message of m bytes.
var allgatherRing = &Algorithm{Name: "ring", width: 1, build: allgatherByRing, cost: exchangeCost}

func allgatherByRing(b *builder, _ int) {
	b.copy(b.out(b.Rank, 1), b.ownItem())
	b.ring(b.out(0, b.Size), b.Rank, b.behind(1), b.ahead(1))
}
