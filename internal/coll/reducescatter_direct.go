package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// Sending each item straight to the rank that combines it wins unless items are tiny and ranks
// many. A rank exchanges with aligned groups of w ranks, in the order of their numbers XOR its own.
// Both sides then reach each other in the same round, and each subtree of the reduction order is
// finished before the next begins, which keeps Temp small.
//
// Cost: n/w rounds; n-1 messages of m bytes. Temp holds at most w + lg items.
var (
	reduceScatterDirect   = &Algorithm{Name: "direct", width: all, build: reduceScatterByExchange, cost: exchangeCost, temps: reduceScatterTemps}
	reduceScatterWindow8  = &Algorithm{Name: "window-8", width: 8, build: reduceScatterByExchange, cost: exchangeCost, temps: reduceScatterTemps}
	reduceScatterPairwise = &Algorithm{Name: "pairwise", width: 1, build: reduceScatterByExchange, cost: exchangeCost, temps: reduceScatterTemps}
)

func reduceScatterByExchange(b *builder, window int) {
	result := b.out(0, 1)
	if b.InPlace { // Out holds operands until the last exchange is over
		result = nothing
	}
	f := b.newReducer(b.in(b.Rank, 1), result)
	var subtree func(first, span int) plan.Span
	subtree = func(first, span int) plan.Span {
		half := span / 2
		switch {
		case span <= window:
			return b.exchangeAndReduce(f, first, min(span, b.Size-first))
		case first+half >= b.Size:
			return subtree(first, half)
		case b.Rank&half == 0:
			left := subtree(first, half)
			return f.combine(left, subtree(first+half, half))
		default:
			right := subtree(first+half, half)
			return f.combine(subtree(first, half), right)
		}
	}
	b.copy(b.out(0, 1), subtree(0, ceilPow2(b.Size)))
}

func reduceScatterTemps(c *Call, window int) int { return min(c.Size, window) + logCeil(2, c.Size) }

// exchangeAndReduce exchanges items with a range of ranks, and combines the operands that they
// send.
func (b *builder) exchangeAndReduce(f *reducer, first, count int) plan.Span {
	row := make([]plan.Span, count)
	for d := range count {
		i := (b.Rank + d) % count // so that ranks start on different peers
		if peer := first + i; peer == b.Rank {
			row[i] = b.in(peer, 1)
		} else {
			b.send(peer, b.in(peer, 1))
			row[i] = f.recv(peer)
		}
	}
	b.wait()
	return f.combineAll(row)
}
