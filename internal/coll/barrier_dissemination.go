package coll

// Dissemination wins when every rank has a CPU. In each round a rank signals
// k-1 others, and so multiplies by k the ranks that they have heard from.
// Cost: log_k n rounds of k-1 messages.
var (
	barrierDissemination2 = &Algorithm{"dissemination-2", disseminate, 2}
	barrierDissemination4 = &Algorithm{"dissemination-4", disseminate, 4}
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
