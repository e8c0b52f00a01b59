package coll

import "slices"

// Layout says where a communicator's ranks are. It is the same on all of them.
type Layout struct {
	Network      bool // some messages go over a network
	CPUs         int  // the CPUs that the ranks share, if they are on one oversubscribed node; else 0
	SharedMemory bool // the ranks of each node have collective segments, and so can read one another's posts

	nodes     [][]int // the ranks of each node, in order; nil for one node
	nodeOf    []int   // by rank
	groupSize int     // the largest power of two whose aligned groups of ranks each lie on one node
}

// Oversubscribed reports whether the ranks are on one node, and outnumber its CPUs.
func (l *Layout) Oversubscribed() bool { return l.CPUs > 0 }

// NewLayout returns the layout of ranks that are on the given nodes. The zero Layout has one node.
func NewLayout(nodeOfRank []int32) Layout {
	l := Layout{nodeOf: make([]int, len(nodeOfRank)), groupSize: ceilPow2(len(nodeOfRank))}
	numbers := map[int32]int{}
	for rank, name := range nodeOfRank {
		if _, seen := numbers[name]; !seen {
			numbers[name] = len(l.nodes)
			l.nodes = append(l.nodes, nil)
		}
		l.nodeOf[rank] = numbers[name]
		l.nodes[numbers[name]] = append(l.nodes[numbers[name]], rank)
		if rank > 0 && name != nodeOfRank[rank-1] {
			l.groupSize = min(l.groupSize, rank&-rank)
		}
	}
	if len(l.nodes) == 1 {
		return Layout{}
	}
	l.Network = true
	return l
}

// Nodes returns how many nodes the ranks are on.
func (l *Layout) Nodes() int { return max(len(l.nodes), 1) }

// AloneOnNode reports whether the communicator spans nodes and rank is its only rank on its node.
func (l *Layout) AloneOnNode(rank int) bool {
	return l.nodes != nil && len(l.nodes[l.nodeOf[rank]]) == 1
}

// maxPerNode returns the most ranks on any node. The layout must have several nodes.
func (l *Layout) maxPerNode() int {
	return len(slices.MaxFunc(l.nodes, func(a, b []int) int { return len(a) - len(b) }))
}

// contiguous reports whether each node's ranks are adjacent.
func (l *Layout) contiguous() bool { return slices.IsSorted(l.nodeOf) }
