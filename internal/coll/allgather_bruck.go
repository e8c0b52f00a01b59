package coll

import (
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// Bruck's allgather wins for small items on many ranks. Each round doubles the number of items that
// a rank holds. They go straight to their places in Out, so a range that wraps around takes two
// messages and no final rotation is needed.
//
// Cost: lg rounds of 1 or 2 messages; (n-1)m bytes.
var allgatherBruck = &Algorithm{Name: "bruck", build: allgatherByBruck, cost: func(e *estimate, _ int) {
	rounds := max(logCeil(2, e.Size), 1)
	e.send(work{rounds, rounds + 1, (rounds + 1) * e.Size, (e.Size - 1) * e.bytes / (rounds + 1)})
}}

func allgatherByBruck(b *builder, _ int) {
	b.copy(b.out(b.Rank, 1), b.ownItem())
	b.bruck(group.Consecutive(0, b.Size+1))
}

// bruck completes Out, given that rank r holds items starts[r] to starts[r+1]-1.
func (b *builder) bruck(starts []int) {
	transfer := func(start func(int, plan.Span), peer, first, count int) {
		unwrapped := min(count, b.Size-first)
		start(peer, b.out(starts[first], starts[first+unwrapped]-starts[first]))
		if unwrapped < count {
			start(peer, b.out(0, starts[count-unwrapped]))
		}
	}
	for held := 1; held < b.Size; held *= 2 {
		count := min(held, b.Size-held)
		transfer(b.send, b.behind(held), b.Rank, count)
		transfer(b.recv, b.ahead(held), b.ahead(held), count)
		b.wait()
	}
}
