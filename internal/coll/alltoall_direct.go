package coll

import "github.com/tutti-mpi/tutti/internal/plan"

// Sending each item straight to its owner wins unless items are tiny and ranks
// many. A window of w peers bounds the data in flight, at the price of rounds.
// Cost: (n-1)/w rounds; n-1 messages of m bytes.
var (
	alltoallDirect   = &Algorithm{Name: "direct", width: all, build: alltoallByExchange, cost: exchangeCost}
	alltoallWindow32 = &Algorithm{Name: "window-32", width: 32, build: alltoallByExchange, cost: exchangeCost}
	alltoallPairwise = &Algorithm{Name: "pairwise", width: 1, build: alltoallByExchange, cost: exchangeCost}
)

func alltoallByExchange(b *builder, window int) {
	b.exchange(window, func(rank int) plan.Span { return b.in(rank, 1) })
}
