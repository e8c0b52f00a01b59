package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// A butterfly pairs each seat with seat^1, then seat^2, seat^4 and so on, which
// is the reduction order. It needs a power of two of seats, so the ranks are
// padded with empty seats, each played by the rank half a butterfly below it.
// No rank plays more than two, and an odd size costs no extra round.
//
//	seat  0 1 2 3 4 5 6 7
//	rank  0 1 2 3 4 1 2 3      Size = 5

// player returns the rank that plays a seat.
func (b *builder) player(seat int) int {
	if seat >= b.Size {
		return seat - ceilPow2(b.Size)/2
	}
	return seat
}

// seats returns the seats that this rank plays, its own first.
func (b *builder) seats() []int {
	half := ceilPow2(b.Size) / 2
	if b.Rank < half && b.Rank+half >= b.Size {
		return []int{b.Rank, b.Rank + half}
	}
	return []int{b.Rank}
}

// piece returns the blocks of an item that a seat works on after the rounds
// with bits below limit. Each round halves them, unless the item is uncut.
func (b *builder) piece(seat, limit int) (first, count int) {
	count = int(b.plan.Parts)
	for bit := 1; bit < limit && count > 1; bit *= 2 {
		count /= 2
		if seat&bit != 0 {
			first += count
		}
	}
	return first, count
}

// pieceOf returns those blocks of a given item.
func (b *builder) pieceOf(item plan.Span, seat, limit int) plan.Span {
	first, count := b.piece(seat, limit)
	return blocks(item, first, count)
}

// lastLimit returns the limit at which a rank's piece stops shrinking. A rank
// with two seats has no partner in the last round, and keeps both their pieces.
func (b *builder) lastLimit(rank int) int {
	seats := ceilPow2(b.Size)
	if rank^(seats/2) >= b.Size {
		return seats / 2
	}
	return seats
}

// butterfly reduces the ranks' operands, and returns the item that holds this
// rank's piece of the result. That is result, unless result is nothing.
func (b *builder) butterfly(result plan.Span) plan.Span {
	f := b.newFolder(b.operand(), result)
	seats := b.seats()
	held := []plan.Span{b.operand(), nothing}
	for bit := 1; bit < b.lastLimit(b.Rank); bit *= 2 {
		// A rank's two seats differ only in the top bit, so have the same piece.
		f.first, f.count = b.piece(b.Rank, 2*bit)
		got := []plan.Span{nothing, nothing}
		for i, seat := range seats {
			partner := seat ^ bit
			if held[i] != nothing {
				b.send(b.player(partner), b.pieceOf(held[i], partner, 2*bit))
			}
			if partner&^(bit-1) < b.Size { // its group has a real rank, hence an operand
				got[i] = f.recv(b.player(partner))
			}
		}
		b.wait()
		for i, seat := range seats {
			switch {
			case got[i] == nothing:
			case held[i] == nothing:
				held[i] = got[i]
			case seat&bit == 0:
				held[i] = f.combine(held[i], got[i])
			default:
				held[i] = f.combine(got[i], held[i])
			}
		}
	}
	if len(seats) == 2 {
		return f.combine(held[0], held[1])
	}
	if b.Size == 1 {
		b.copy(result, held[0])
	}
	return held[0]
}

// seated returns the messages of the busiest rank in so many rounds.
func seated(rounds, ranks int) int {
	if ranks == ceilPow2(ranks) {
		return rounds
	}
	return rounds * 3 / 2
}

// halving adds the cost of a butterfly on a cut item.
func (e *estimate) halving(combines bool) {
	seats := ceilPow2(e.Size)
	for bit := 1; bit < seats; bit *= 2 {
		bytes := e.bytes / (2 * bit)
		e.send(work{1, 1, seats, seated(2, e.Size) * bytes / 2})
		if combines {
			e.combine(1, seats, bytes)
		}
	}
}
