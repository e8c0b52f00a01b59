package coll

// Dissemination wins when every rank has a CPU. In each round a rank signals
// k-1 others, and so multiplies by k the ranks that they have heard from.
// Cost: log_k n rounds of k-1 messages.
var (
	barrierDissemination2 = &Algorithm{Name: "dissemination-2", width: 2, build: disseminate, cost: disseminateCost}
	barrierDissemination4 = &Algorithm{Name: "dissemination-4", width: 4, build: disseminate, cost: disseminateCost}
)

func disseminate(b *builder, radix int) {
	for step := 1; step < b.Size; step *= radix {
		for d := step; d < min(step*radix, b.Size); d += step {
			b.send(b.ahead(d), nothing)
			b.recv(b.behind(d), nothing)
		}
		b.wait()
	}
}

func disseminateCost(e *estimate, radix int) {
	w := tree(radix, e.Size, 0)
	w.total = w.busiest * e.Size
	e.send(w)
}
