package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// Sending each item straight to its destination wins unless items are tiny and ranks many. A window
// of w peers bounds the data in flight, at the price of more rounds.
//
// Cost: (n-1)/w rounds; n-1 messages of m bytes.
var (
	alltoallDirect   = &Algorithm{Name: "direct", width: all, build: alltoallByExchange, cost: exchangeCost, temps: inPlaceTemps}
	alltoallWindow32 = &Algorithm{Name: "window-32", width: 32, build: alltoallByExchange, cost: exchangeCost, temps: inPlaceTemps}
	alltoallPairwise = &Algorithm{Name: "pairwise", width: 1, build: alltoallByExchange, cost: exchangeCost, temps: inPlaceTemps}
)

func alltoallByExchange(b *builder, window int) {
	if b.InPlace {
		b.exchangeInPlace(min(window, maxInPlaceWindow))
		return
	}
	b.exchange(window, func(rank int) plan.Span { return b.in(rank, 1) })
}

// maxInPlaceWindow bounds the window of an in-place call, which needs an item of Temp for each peer
// in the window.
const maxInPlaceWindow = 32

// exchangeInPlace is the in-place form of exchange. An item must be saved before its replacement
// arrives, so ranks work in pairs: in turn t, those whose numbers add up to t, modulo Size. Each
// sends a copy of its item.
func (b *builder) exchangeInPlace(window int) {
	copies := b.temp(min(window, b.Size-1))
	for first := 0; first < b.Size; first += window {
		b.wait()
		slot := 0
		for turn := first; turn < min(first+window, b.Size); turn++ {
			peer := (turn + b.Size - b.Rank) % b.Size
			if peer == b.Rank {
				continue
			}
			copied := blocks(copies, slot, 1)
			if b.Kind.IsVector() {
				copied.From = int32(peer)
			}
			b.copy(copied, b.in(peer, 1))
			b.send(peer, copied)
			b.recv(peer, b.out(peer, 1))
			slot++
		}
	}
}

func inPlaceTemps(c *Call, window int) int {
	if !c.InPlace {
		return 0
	}
	return min(window, maxInPlaceWindow, c.Size-1)
}
