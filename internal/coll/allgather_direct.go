package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// The direct allgather sends to all ranks at once. It wins on few ranks, and for Allgatherv, where
// no two items can share a message.
//
// Cost: 1 round; n-1 messages of m bytes.
var allgatherDirect = &Algorithm{Name: "direct", width: all, build: allgatherByExchange, cost: exchangeCost}

func allgatherByExchange(b *builder, window int) {
	b.exchange(window, func(int) plan.Span { return b.ownItem() })
}
