package coll

// Bruck's alltoall wins for tiny items on many ranks. An item that must go d ranks ahead makes one
// hop for each set bit of d, packed with the other items that hop in that round.
//
// Cost: lg rounds of one message of up to nm/2 bytes; about 3n local copies.
var alltoallBruck = &Algorithm{Name: "bruck", build: alltoallByBruck, cost: alltoallByBruckCost, packs: true, temps: func(c *Call, _ int) int {
	return 2 * c.Size
}}

func alltoallByBruck(b *builder, _ int) {
	n := b.Size
	row := b.temp(n) // indexed by the distance that an item travels
	outgoing, incoming := b.temp(n/2), b.temp(n/2)
	if above := n - b.Rank - 1; above > 0 {
		b.copy(blocks(row, 1, above), b.in(b.Rank+1, above))
	}
	if b.Rank > 0 {
		b.copy(blocks(row, n-b.Rank, b.Rank), b.in(0, b.Rank))
	}
	for bit := 1; bit < n; bit *= 2 {
		packed := 0
		for d := bit; d < n; d += 2 * bit {
			count := min(bit, n-d)
			b.copy(blocks(outgoing, packed, count), blocks(row, d, count))
			packed += count
		}
		b.send(b.ahead(bit), blocks(outgoing, 0, packed))
		b.recv(b.behind(bit), blocks(incoming, 0, packed))
		b.wait()
		// The items of distance below 2*bit have arrived. The others have hops left.
		for d := bit; d < min(2*bit, n); d++ {
			b.copy(b.out(b.behind(d), 1), blocks(incoming, d-bit, 1))
		}
		for d := 3 * bit; d < n; d += 2 * bit {
			count := min(bit, n-d)
			b.copy(blocks(row, d, count), blocks(incoming, (d-bit)/2, count))
		}
	}
	b.copy(b.out(b.Rank, 1), b.in(b.Rank, 1))
}

func alltoallByBruckCost(e *estimate, _ int) {
	rounds := logCeil(2, e.Size)
	e.send(work{rounds, rounds, rounds * e.Size, e.Size / 2 * e.bytes})
	e.combine(3*e.Size, 3*e.Size*e.Size, (rounds+2)*e.bytes/3) // a local copy costs as much as a reduction step
}
