package coll

import "github.com/tutti-mpi/tutti/internal/plan"

// Bruck's allgather wins for small items on many ranks. Each round doubles the
// run of items that a rank holds. They go straight to their places in Out, so a
// run that wraps round its end takes two messages and nothing is rotated.
// Cost: lg rounds of 1 or 2 messages; (n-1)m bytes.
var allgatherBruck = &Algorithm{Name: "bruck", build: allgatherByBruck}

func allgatherByBruck(b *builder, _ int) {
	transfer := func(start func(int, plan.Span), peer, first, count int) {
		unwrapped := min(count, b.Size-first)
		start(peer, b.out(first, unwrapped))
		if unwrapped < count {
			start(peer, b.out(0, count-unwrapped))
		}
	}
	b.copy(b.out(b.Rank, 1), b.share())
	for held := 1; held < b.Size; held *= 2 {
		count := min(held, b.Size-held)
		transfer(b.send, b.behind(held), b.Rank, count)
		transfer(b.recv, b.ahead(held), b.ahead(held), count)
		b.wait()
	}
}
