package coll

import (
	"sync"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// Recursive doubling wins for Scan and Exscan except for small items on one node. In each round two
// adjacent groups swap totals, and the ranks of the right group put the left group's total before
// their prefix. Totals that no later round reads are not computed.
//
// Cost: lg rounds of at most one message of m bytes and two combinations. Temp holds up to 2 items.
var scanDoubling = &Algorithm{Name: "doubling", build: scanByDoubling, cost: scanByDoublingCost, temps: func(*Call, int) int { return 2 }}

func scanByDoubling(b *builder, _ int) {
	out := b.out(0, 1)
	prefix, total := b.operand(), b.operand() // where each is now
	if b.Kind == plan.Exscan {
		prefix = nothing
	}
	temp := func() plan.Span { return b.temp(1) }
	slots := [2]func() plan.Span{sync.OnceValue(temp), sync.OnceValue(temp)} // each is added on first use
	// spare returns a slot of Temp that does not hold the given span.
	spare := func(busy plan.Span) plan.Span {
		if busy.Buffer == plan.Temp && busy == slots[0]() {
			return slots[1]()
		}
		return slots[0]()
	}
	for bit := 1; bit < b.Size; bit *= 2 {
		peer := b.Rank ^ bit
		if peer >= b.Size {
			continue
		}
		onRight, needsTotal := peer < b.Rank, b.sendsTotalAfter(b.Rank, bit)
		if !onRight || b.sendsTotalAfter(peer, bit) {
			b.send(peer, total)
		}
		if !onRight && !needsTotal {
			continue
		}
		got := out
		if !onRight || prefix == out || total == out {
			got = spare(total)
		}
		b.recv(peer, got)
		b.wait()
		switch {
		case !onRight:
			b.reduce(got, total, got)
			total = got
			continue
		case total == prefix: // the last rank of a group: one combination serves both
			total = out
		case needsTotal:
			sum := total
			if total.Buffer != plan.Temp {
				sum = spare(got)
			}
			b.reduce(sum, got, total)
			total = sum
		}
		if prefix == nothing {
			b.copy(out, got)
		} else {
			b.reduce(out, got, prefix)
		}
		prefix = out
	}
	if prefix != nothing {
		b.copy(out, prefix)
	}
}

// sendsTotalAfter reports whether a rank sends its total in a round after the
// given one. On the left of a pair it does if it has a peer. On the right it does
// if its peer will send later, since the peer's total is made from it.
func (b *builder) sendsTotalAfter(rank, bit int) bool {
	next := 2 * bit
	for rank&next != 0 {
		rank, next = rank-next, 2*next
	}
	return rank+next < b.Size
}

func scanByDoublingCost(e *estimate, _ int) {
	rounds := logCeil(2, e.Size)
	e.send(work{rounds, rounds, rounds * e.Size * 3 / 4, e.bytes})
	e.combine(2*rounds-1, rounds*e.Size, e.bytes)
}
