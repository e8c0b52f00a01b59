package coll

import "github.com/tutti-mpi/tutti/internal/plan"

// Every rank posts its operand, combines one block of all of them, and posts that. This wins
// on a node for a large item, since all ranks share the arithmetic and each byte is read once.
// Cost: 2 rounds; a rank copies m bytes in, combines m, and in an allreduce copies m out.
var (
	reduceSplit    = &Algorithm{Name: "shared-split", least: worthCutting, fits: onShelves, build: reduceInBlocks, cost: reduceInBlocksCost}
	allreduceSplit = &Algorithm{Name: "shared-split", least: worthCutting, fits: onShelves, build: reduceInBlocks, cost: reduceInBlocksCost}
)

func reduceInBlocks(b *builder, _ int) {
	b.cut(b.Size)
	b.shares(2, 1, true)
	block := func(item plan.Span, rank int) plan.Span { return blocks(item, rank, 1) }
	place, wanted, result := block(b.in(0, 1), b.Rank), b.Kind == plan.Allreduce || b.Rank == b.Root, nothing
	if wanted {
		result = block(b.out(0, 1), b.Rank)
	}
	b.post(0, b.operand(), place)
	result = b.foldInto(result, b.operands(b.Size, place, block(b.operand(), b.Rank)))
	if b.Kind == plan.Allreduce || b.Rank != b.Root {
		b.add(plan.Step{Op: plan.Post, Dst: b.posted(1, b.Rank, place), Src: result})
	}
	for d := 1; d < b.Size && wanted; d++ {
		theirs := block(b.out(0, 1), b.ahead(d))
		b.copy(theirs, b.posted(1, b.ahead(d), theirs))
	}
}

func reduceInBlocksCost(e *estimate, _ int) {
	n, passes := e.Size, e.passes(1, true)
	moves, total := 3*n*passes, 3*n*n*passes
	if e.Kind == plan.ReduceTo {
		total = (2*n + 2) * n * passes
	}
	e.wait(2 * passes)
	e.add(byPost, work{0, moves - 2*passes, total - 2*n*passes, e.bytes / n / passes})
	e.combine((n-1)*passes, n*(n-1)*passes, e.bytes/n/passes/2)
}
