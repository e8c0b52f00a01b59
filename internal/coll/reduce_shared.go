package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// In the shared-memory reduce, ranks post their operands and the root combines them without
// copying. It wins on one node unless the item is large. On many ranks, a tree spreads the
// arithmetic.
//
// Cost: log_k n rounds; the root reads and combines (k-1) log_k n items.
var (
	reduceShared     = &Algorithm{Name: "shared", fits: canPost, width: all, build: buildReduceShared, cost: reduceSharedCost}
	reduceSharedTree = &Algorithm{Name: "shared-tree", fits: canPost, width: 8, build: buildReduceShared, cost: reduceSharedCost}
)

func buildReduceShared(b *builder, radix int) {
	b.usePosts(1, 1, false)
	b.reduceByPosts(b.tree(radix), 0, b.operand(), b.rootsOut())
}

func reduceSharedCost(e *estimate, radix int) {
	levels, children := treeShape(radix, e.Size)
	e.add(byPost, work{levels * divCeil(e.passes(1, false), 4), children, 2 * (e.Size - 1), e.bytes})
	e.combine(children, e.Size-1, e.bytes/2)
}

// reduceByPosts combines the ranks' operands up a tree, through posts. On the root it returns where
// the result is, which is result unless that is nothing.
func (b *builder) reduceByPosts(n node, round int, own, result plan.Span) plan.Span {
	for i, level := range n.levels {
		row := make([]plan.Span, len(level))
		for j, child := range level {
			row[j] = b.posted(round, child.leader, b.in(0, 1))
			if child.leader == b.Rank {
				row[j] = own
			}
		}
		if i < len(n.levels)-1 || b.Rank != b.Root {
			own = b.reduceInto(nothing, row)
		} else {
			own = b.reduceInto(result, row)
		}
	}
	if b.Rank != b.Root {
		b.post(round, own, nothing)
	} else if result != nothing {
		b.copy(result, own)
		return result
	}
	return own
}
