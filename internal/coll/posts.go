package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// What the algorithms that work straight in shared memory have in common. They send no
// message: a rank posts its data once, and any number of others read it where it lies.

// passBytes is short enough that a reader works on one pass, in its cache, while the next is posted.
const passBytes = 32 << 10

// shares readies a plan whose largest post is so many items.
func (b *builder) shares(rounds, widest int, meets bool) {
	p := &b.plan
	p.Rounds, p.Widest, p.Synchronizes = int32(rounds), int32(widest), meets
	p.Segment = int32(b.segment(widest, meets))
}

// segment is as long as can be where each pass costs a trip through the scheduler, or a meeting.
func (c *Call) segment(widest int, meets bool) int {
	longest := plan.PostLimit / widest &^ 63
	if c.CPUs > 0 || meets {
		return longest
	}
	return min(longest, passBytes)
}

// posted returns the blocks of a rank's post that lie as like does in its own buffer.
func (b *builder) posted(round, rank int, like plan.Span) plan.Span {
	return plan.Span{Buffer: plan.Posted, Round: uint8(round), From: int32(b.peer(rank)), First: like.First, Count: like.Count}
}

// post posts src from block 0 on, but for the blocks in hole.
func (b *builder) post(round int, src, hole plan.Span) {
	b.add(plan.Step{Op: plan.Post, Dst: b.posted(round, b.Rank, plan.Span{Count: src.Count}), Src: src, Right: hole})
}

func (b *builder) await(round, rank int) {
	b.add(plan.Step{Op: plan.Await, Src: b.posted(round, rank, nothing)})
}

// operands returns what each of the first ranks has posted at a place, but own for this one.
func (b *builder) operands(ranks int, place, own plan.Span) []plan.Span {
	row := make([]plan.Span, ranks)
	for rank := range row {
		row[rank] = b.posted(0, rank, place)
		if rank == b.Rank {
			row[rank] = own
		}
	}
	return row
}

// foldInto combines operands in the reduction order, and writes none of them but result. All
// have the same blocks of an item. It returns result, or if that is nothing where the result is.
func (b *builder) foldInto(result plan.Span, row []plan.Span) plan.Span {
	var spare []plan.Span // by depth
	scratch := func(depth int) plan.Span {
		for len(spare) <= depth {
			spare = append(spare, blocks(b.temp(1), int(row[0].First%b.plan.Parts), int(row[0].Count)))
		}
		return spare[depth]
	}
	var fold func(row []plan.Span, depth int, to plan.Span) plan.Span
	fold = func(row []plan.Span, depth int, to plan.Span) plan.Span {
		if len(row) == 1 {
			return row[0]
		}
		half := ceilPow2(len(row)) / 2
		left, right := fold(row[:half], depth, nothing), fold(row[half:], depth+1, nothing)
		if to == nothing {
			to = scratch(depth)
		}
		b.reduce(to, left, right)
		return to
	}
	held := fold(row, 0, result)
	if result == nothing {
		return held
	}
	b.copy(result, held)
	return result
}

// onShelves reports whether all the ranks can read each other's posts.
func onShelves(c *Call) bool { return c.Shelves && !c.Network && c.Size > 1 }

// onShelvesInRows is onShelves for posts that have an item for each rank.
func onShelvesInRows(c *Call) bool { return onShelves(c) && c.Size <= plan.PostLimit/64 }

// passes returns how many a plan takes.
func (e *estimate) passes(widest int, meets bool) int {
	return max(divCeil(e.bytes, e.segment(widest, meets)), 1)
}
