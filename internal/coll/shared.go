package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// This file has the helpers of the shared-memory algorithms. Those send no messages. A rank posts
// its data once, by copying it to its collective segment, and other ranks of the node read it
// there.

// passBytes is small enough for a reader to work on one pass in its cache while the next is posted.
const passBytes = 32 << 10

// usePosts declares that the plan has the given rounds of posts, of at most widest items each, and
// whether every rank waits for all the others in each pass.
func (b *builder) usePosts(rounds, widest int, synchronizes bool) {
	p := &b.plan
	p.Rounds, p.Widest, p.Synchronizes = int32(rounds), int32(widest), synchronizes
	p.PassBytes = int32(b.passBytes(widest, synchronizes))
}

// passBytes returns the bytes of an item to work on in one pass. It is as large as possible if each
// pass costs a context switch or a synchronization.
func (c *Call) passBytes(widest int, synchronizes bool) int {
	longest := plan.PostLimit / widest &^ 63
	if c.Oversubscribed() || synchronizes {
		return longest
	}
	return min(longest, passBytes)
}

// posted returns a span of a rank's post, with the same block numbers as like.
func (b *builder) posted(round, rank int, like plan.Span) plan.Span {
	return plan.Span{Buffer: plan.Posted, Round: uint8(round), From: int32(b.peer(rank)), First: like.First, Count: like.Count}
}

// post posts src, starting at block 0 of the post. It leaves out the blocks in hole.
func (b *builder) post(round int, src, hole plan.Span) {
	b.add(plan.Step{Op: plan.Post, Dst: b.posted(round, b.Rank, plan.Span{Count: src.Count}), Src: src, Right: hole})
}

func (b *builder) await(round, rank int) {
	b.add(plan.Step{Op: plan.Await, Src: b.posted(round, rank, nothing)})
}

// operands returns, for each of the first ranks, the blocks of its post that place names. For this
// rank it returns own.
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

// reduceInto combines operands in the reduction order, and writes to none of them except result.
// They must all be the same blocks of an item. It returns result, or, if that is nothing, the span
// where it left the result.
func (b *builder) reduceInto(result plan.Span, row []plan.Span) plan.Span {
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

// canPost reports whether all the ranks can read each other's posts.
func canPost(c *Call) bool { return c.SharedMemory && !c.Network && c.Size > 1 }

// canPostRows also requires that a post has room for an item for each rank.
func canPostRows(c *Call) bool { return canPost(c) && c.Size <= plan.PostLimit/64 }

// passes returns the number of passes that a shared-memory plan takes.
func (e *estimate) passes(widest int, synchronizes bool) int {
	return max(divCeil(e.bytes, e.passBytes(widest, synchronizes)), 1)
}
