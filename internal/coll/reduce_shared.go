package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// Ranks post their operands and the root combines them where they lie, which wins on a
// node unless the item is large. On many ranks, a tree shares the arithmetic out.
// Cost: log_k n rounds; the root reads and combines (k-1) log_k n items.
var (
	reduceShared     = &Algorithm{Name: "shared", fits: onShelves, width: all, build: reduceInMemory, cost: reduceInMemoryCost}
	reduceSharedTree = &Algorithm{Name: "shared-tree", fits: onShelves, width: 8, build: reduceInMemory, cost: reduceInMemoryCost}
)

func reduceInMemory(b *builder, radix int) {
	b.shares(1, 1, false)
	b.reduceByPosts(b.tree(radix), 0, b.operand(), b.rootsOut())
}

func reduceInMemoryCost(e *estimate, radix int) {
	levels, children := fan(radix, e.Size)
	e.add(byPost, work{levels * divCeil(e.passes(1, false), 4), children, 2 * (e.Size - 1), e.bytes})
	e.combine(children, e.Size-1, e.bytes/2)
}

// reduceByPosts is reduceUp in shared memory.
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
			own = b.foldInto(nothing, row)
		} else {
			own = b.foldInto(result, row)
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
