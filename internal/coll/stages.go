package coll

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// An algorithm for several nodes is made of stages. Each group of ranks on a node has a
// leader: the root in its own group, and elsewhere the first. Only leaders use the network.
//
// A reduction must keep its order, so its groups are not nodes but blocks: aligned
// runs of ranks, each a subtree of that order. A node of 48 ranks has three of 16.

// grouping is a division of the ranks, as one of them sees it.
type grouping struct {
	own     []int
	leaders []int // one for each group
	leader  int   // of own
}

func (b *builder) byNode() grouping { return b.grouped(b.nodes) }

func (b *builder) byBlock() grouping {
	ranks := make([]int, b.Size)
	for i := range ranks {
		ranks[i] = i
	}
	return b.grouped(slices.Collect(slices.Chunk(ranks, b.block)))
}

func (b *builder) grouped(groups [][]int) (g grouping) {
	for _, ranks := range groups {
		leader := ranks[0]
		if slices.Contains(ranks, b.Root) {
			leader = b.Root
		}
		g.leaders = append(g.leaders, leader)
		if slices.Contains(ranks, b.Rank) {
			g.own, g.leader = ranks, leader
		}
	}
	return g
}

// among builds a stage as if the given ranks were all, if this is one of them.
func (b *builder) among(ranks []int, root int, stage func()) {
	whole := b.Call
	b.Rank = slices.Index(ranks, b.Rank)
	if b.Rank >= 0 {
		b.Size, b.Root, b.members = len(ranks), slices.Index(ranks, root), ranks
		stage()
		b.wait()
	}
	b.Call, b.members = whole, nil
}

// amongLeaders returns the call as the first of so many leaders sees it.
func (c *Call) amongLeaders(leaders int) Call {
	return Call{Kind: c.Kind, Size: leaders, SizeClass: c.SizeClass, Layout: Layout{Network: true}}
}

// stagesPost reports whether the stages on a node use posts, when their data is so many items.
func (c *Call) stagesPost(items int) bool {
	return c.Shelves && c.SizeClass < 32 && items<<c.SizeClass <= plan.PostLimit
}

// postInStages is stagesPost, and readies the plan for that.
func (b *builder) postInStages(items int) bool {
	if (b.stagesPost(items) || b.Shelves && b.plan.Segment > 0) && !b.Lonely(b.Rank) {
		b.plan.Rounds, b.plan.Widest = 2, int32(items)
	}
	return b.plan.Rounds > 0
}

// collect combines the operands of a group at its leader, and returns where they end up there.
func (b *builder) collect(g grouping, result plan.Span) (held plan.Span) {
	posts, own := b.postInStages(1), b.operand()
	b.among(g.own, g.leader, func() {
		if posts {
			held = b.reduceByPosts(b.tree(all), 0, own, result)
		} else {
			held = b.reduceUp(b.tree(4), own, result)
		}
	})
	return held
}

// spread gives a group the data that its leader has, which is so many items.
func (b *builder) spread(g grouping, data plan.Span, items int) {
	posts := b.postInStages(items)
	b.among(g.own, g.leader, func() {
		if posts {
			b.bcastByPost(1, data)
		} else {
			b.bcast(b.tree(4), data)
		}
	})
}

// nodeStage adds the cost of collect or spread.
func (e *estimate) nodeStage(ranks, items int, collects bool) {
	switch bytes := items * e.bytes; {
	case !e.stagesPost(items):
		levels := logCeil(4, ranks)
		e.add(onNode, work{levels, 3 * levels, ranks, bytes})
	case collects:
		e.add(byPost, work{1, ranks, 2 * ranks, bytes})
	default:
		e.add(byPost, work{1, 2, ranks, bytes})
	}
}

func severalNodes(c *Call) bool { return c.nodes != nil && len(c.nodes) < c.Size }
func inBlocks(c *Call) bool     { return c.nodes != nil && c.block > 1 }
