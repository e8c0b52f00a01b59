package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// exchange sends to every other rank, and receives that rank's item of Out from
// it, window ranks at a time. All ranks step through the same distances, so no
// one of them is everybody's target at once.
func (b *builder) exchange(window int, itemFor func(rank int) plan.Span) {
	for near := 1; near < b.Size; near += window {
		b.wait()
		far := min(near+window, b.Size)
		for d := near; d < far; d++ {
			b.send(b.ahead(d), itemFor(b.ahead(d)))
		}
		for d := near; d < far; d++ {
			b.recv(b.behind(d), b.out(b.behind(d), 1))
		}
	}
	b.copy(b.out(b.Rank, 1), itemFor(b.Rank)) // overlaps with the last messages
}

// ring passes blocks round the ranks until each has all of row. This rank starts
// with the block numbered own, and the next rank with the one after it.
func (b *builder) ring(row plan.Span, own, previous, next int) {
	n := int(row.Count)
	for i := range n - 1 {
		b.wait()
		b.send(next, blocks(row, (own-i+n)%n, 1))
		b.recv(previous, blocks(row, (own-i-1+n)%n, 1))
	}
}

func exchangeCost(e *estimate, window int) {
	others := e.Size - 1
	e.send(work{divCeil(others, window), others, others * e.Size, e.bytes})
	if inFlight := min(window, others); !e.Oversubscribed() && inFlight > 32 { // queues overflow, and links collide
		e.time += e.time / 8
	} else if !e.Oversubscribed() && inFlight > 1 && e.bytes >= 64<<10 {
		e.time += e.time / 16
	}
	if e.Kind.Reduces() {
		e.combine(others, others*e.Size, e.bytes)
	}
}
