package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// The butterfly is the exchange pattern of recursive doubling and halving. It pairs each virtual
// rank v with v^1, then v^2, v^4 and so on, which is the reduction order. Their number must be a
// power of two, so the real ranks are padded with virtual ranks that have no operand. For each of
// those, the real rank half the butterfly below it acts. No rank acts for more than two, and a size
// that is no power of two costs no extra round.
//
//	virtual rank  0 1 2 3 4 5 6 7
//	real rank     0 1 2 3 4 1 2 3      Size = 5

// realRank returns the rank that acts for a virtual rank.
func (b *builder) realRank(vrank int) int {
	if vrank >= b.Size {
		return vrank - ceilPow2(b.Size)/2
	}
	return vrank
}

// virtualRanks returns the virtual ranks that this rank acts for, its own first.
func (b *builder) virtualRanks() []int {
	half := ceilPow2(b.Size) / 2
	if b.Rank < half && b.Rank+half >= b.Size {
		return []int{b.Rank, b.Rank + half}
	}
	return []int{b.Rank}
}

// piece returns the blocks of an item that a virtual rank works on after the rounds with bits below
// limit. Each round halves the piece, until it is one block.
func (b *builder) piece(vrank, limit int) (first, count int) {
	count = int(b.plan.Parts)
	for bit := 1; bit < limit && count > 1; bit *= 2 {
		count /= 2
		if vrank&bit != 0 {
			first += count
		}
	}
	return first, count
}

// pieceOf returns the span of item that piece describes.
func (b *builder) pieceOf(item plan.Span, vrank, limit int) plan.Span {
	first, count := b.piece(vrank, limit)
	return blocks(item, first, count)
}

// lastLimit returns the limit at which a rank's piece stops shrinking. A rank that acts for two
// virtual ranks has no partner in the last round, and keeps both their pieces.
func (b *builder) lastLimit(rank int) int {
	vranks := ceilPow2(b.Size)
	if rank^(vranks/2) >= b.Size {
		return vranks / 2
	}
	return vranks
}

// butterfly reduces the ranks' operands, and returns the item that holds this
// rank's piece of the result. That is result, unless result is nothing.
func (b *builder) butterfly(result plan.Span) plan.Span {
	f := b.newReducer(b.operand(), result)
	vranks := b.virtualRanks()
	held := []plan.Span{b.operand(), nothing}
	for bit := 1; bit < b.lastLimit(b.Rank); bit *= 2 {
		// A rank's two virtual ranks differ only in the top bit, so they have the same piece.
		f.first, f.count = b.piece(b.Rank, 2*bit)
		got := []plan.Span{nothing, nothing}
		for i, vrank := range vranks {
			partner := vrank ^ bit
			if held[i] != nothing {
				b.send(b.realRank(partner), b.pieceOf(held[i], partner, 2*bit))
			}
			if partner&^(bit-1) < b.Size { // the partner's subtree includes a real rank, and so has an operand
				got[i] = f.recv(b.realRank(partner))
			}
		}
		b.wait()
		for i, vrank := range vranks {
			switch {
			case got[i] == nothing:
			case held[i] == nothing:
				held[i] = got[i]
			case vrank&bit == 0:
				held[i] = f.combine(held[i], got[i])
			default:
				held[i] = f.combine(got[i], held[i])
			}
		}
	}
	if len(vranks) == 2 {
		return f.combine(held[0], held[1])
	}
	if b.Size == 1 {
		b.copy(result, held[0])
	}
	return held[0]
}

// butterflyMessages returns the messages that the busiest rank sends in the given rounds of a
// butterfly.
func butterflyMessages(rounds, ranks int) int {
	if ranks == ceilPow2(ranks) {
		return rounds
	}
	return rounds * 3 / 2
}

// halving adds the cost of a butterfly that halves the item in each round.
func (e *estimate) halving(combines bool) {
	vranks := ceilPow2(e.Size)
	for bit := 1; bit < vranks; bit *= 2 {
		bytes := e.bytes / (2 * bit)
		e.send(work{1, 1, vranks, butterflyMessages(2, e.Size) * bytes / 2})
		if combines {
			e.combine(1, vranks, bytes)
		}
	}
}
