package coll

import "github.com/tutti-mpi/tutti/internal/plan"

// Every rank posts its operand, and combines one block of all of them. This wins on a node for a
// large item, since all ranks share the arithmetic. A result is left in the place of one of its
// operands, whose cache lines its rank has just fetched, and which the poster will next write anyway.
// Cost: 2 rounds; a rank copies m bytes in, combines m, and in an allreduce copies m out.
var (
	reduceSplit    = &Algorithm{Name: "shared-split", least: worthCutting, fits: onShelves, build: reduceInBlocks, cost: reduceInBlocksCost}
	allreduceSplit = &Algorithm{Name: "shared-split", least: worthCutting, fits: onShelves, build: reduceInBlocks, cost: reduceInBlocksCost}
	// reduceAsAll is a reduce that works as the allreduce does. It wins where cache lines are slow to go one way only, as between an EPYC's dies.
	reduceAsAll = &Algorithm{Name: "shared-all", width: toAll, least: worthCutting, fits: onShelves, build: reduceInBlocks, cost: reduceInBlocksCost}
)

const toAll = 1

func reduceInBlocks(b *builder, width int) {
	b.cut(b.Size)
	b.shares(2, 1, true)
	block := func(item plan.Span, rank int) plan.Span { return blocks(item, rank, 1) }
	all, out := b.Kind == plan.Allreduce || width == toAll, b.out(0, 1)
	if b.Kind == plan.ReduceTo && all && b.Rank != b.Root {
		out = b.temp(1)
	}
	resultOf := func(rank int) plan.Span {
		if all {
			return b.posted(0, (rank+1)%b.Size, block(b.in(0, 1), rank))
		} else if rank != b.Root {
			return b.posted(0, b.Root, block(b.in(0, 1), rank))
		}
		return block(out, rank)
	}
	place := block(b.in(0, 1), b.Rank)
	b.post(0, b.operand(), place)
	b.foldInto(resultOf(b.Rank), b.operands(b.Size, place, block(b.operand(), b.Rank)))
	if resultOf(b.Rank).Buffer == plan.Posted {
		b.post(1, nothing, nothing)
	}
	for d := 0; d < b.Size && (all || b.Rank == b.Root); d++ {
		if d > 0 {
			b.await(1, b.ahead(d))
		}
		b.copy(block(out, b.ahead(d)), resultOf(b.ahead(d)))
	}
}

// scattered is the bytes that could be copied in the time that a block takes to get going.
const scattered = 3 << 10

func reduceInBlocksCost(e *estimate, width int) {
	n, passes := e.Size, e.passes(1, true)
	moves, total := 5*n*passes/2, 5*n*n*passes/2
	if e.Kind == plan.ReduceTo && width != toAll {
		total = (2*n + 2) * n * passes
	}
	e.wait(2 * passes)
	e.add(byPost, work{0, moves - 2*passes, total - 2*n*passes, e.bytes/n/passes + scattered})
	e.combine((n-1)*passes, n*(n-1)*passes, e.bytes/n/passes/2)
}
