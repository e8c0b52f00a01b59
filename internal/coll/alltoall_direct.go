package coll

import "github.com/tutti-mpi/tutti/internal/plan"

// Sending each item straight to its owner wins unless items are tiny and ranks
// many. A window of w peers bounds the data in flight, at the price of rounds.
// Cost: (n-1)/w rounds; n-1 messages of m bytes.
var (
	alltoallDirect   = &Algorithm{"direct", alltoallByExchange, all}
	alltoallWindow32 = &Algorithm{"window-32", alltoallByExchange, 32}
	alltoallPairwise = &Algorithm{"pairwise", alltoallByExchange, 1}
)

func alltoallByExchange(b *builder, window int) {
	b.exchange(window, func(rank int) plan.Span { return b.in(rank, 1) })
}
