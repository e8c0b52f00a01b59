package coll

import "github.com/tutti-mpi/tutti/internal/plan"

// Reducing up a k-nomial tree wins unless the item is large. The radix is a
// power of two, so that every branch is a subtree of the reduction order.
// Cost: log_k n rounds; the root receives and combines (k-1) log_k n items.
// Temp holds up to k items.
var (
	reduceTree2 = &Algorithm{"tree-2", reduceByTree, 2}
	reduceTree4 = &Algorithm{"tree-4", reduceByTree, 4}
	reduceTree8 = &Algorithm{"tree-8", reduceByTree, 8}
	reduceFlat  = &Algorithm{"flat", reduceByTree, all}
)

func reduceByTree(b *builder, radix int) { b.reduceUp(b.tree(radix), b.operand(), b.rootsOut()) }

// rootsOut returns Out on the root, and nothing on the ranks that lack it.
func (b *builder) rootsOut() plan.Span {
	if b.Rank != b.Root {
		return nothing
	}
	return b.out(0, 1)
}

// reduceUp combines the ranks' operands at the root, and returns where they end
// up there. That is result, unless result is nothing. Other ranks work in theirs.
func (b *builder) reduceUp(n node, own, result plan.Span) plan.Span {
	f := b.newFolder(own, result)
	for _, level := range n.levels {
		row := make([]plan.Span, len(level))
		for i, child := range level {
			if child.leader == b.Rank {
				row[i] = own
			} else {
				row[i] = f.recv(child.leader)
			}
		}
		b.wait()
		own = f.fold(row)
	}
	if b.Rank != b.Root {
		b.send(n.parent, own)
		b.wait()
	} else if result != nothing {
		b.copy(result, own)
	}
	return own
}
