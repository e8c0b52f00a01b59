package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// Sending each item straight to the rank that combines it wins unless items are
// tiny and ranks many. Ranks meet in aligned groups of w, in the order of their
// numbers XOR one's own. Meetings are then mutual, and each subtree of the
// reduction order is finished before the next begins, which keeps Temp small.
// Cost: n/w rounds; n-1 messages of m bytes. Temp holds at most w + lg items.
var (
	reduceScatterDirect   = &Algorithm{Name: "direct", width: all, build: reduceScatterByExchange, cost: exchangeCost, temps: reduceScatterTemps}
	reduceScatterWindow8  = &Algorithm{Name: "window-8", width: 8, build: reduceScatterByExchange, cost: exchangeCost, temps: reduceScatterTemps}
	reduceScatterPairwise = &Algorithm{Name: "pairwise", width: 1, build: reduceScatterByExchange, cost: exchangeCost, temps: reduceScatterTemps}
)

func reduceScatterByExchange(b *builder, window int) {
	result := b.out(0, 1)
	if b.InPlace { // Out holds operands until the last meeting is over
		result = nothing
	}
	f := b.newFolder(b.in(b.Rank, 1), result)
	var subtree func(first, span int) plan.Span
	subtree = func(first, span int) plan.Span {
		half := span / 2
		switch {
		case span <= window:
			return b.meet(f, first, min(span, b.Size-first))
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

// meet swaps items with a run of ranks, and combines their operands for this one.
func (b *builder) meet(f *folder, first, count int) plan.Span {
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
	return f.fold(row)
}
