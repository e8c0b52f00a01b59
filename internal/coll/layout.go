package coll

import "slices"

// Layout says where a communicator's ranks are. All its ranks have the same.
type Layout struct {
	Network bool // some of its messages go over one
	CPUs    int  // that its ranks share, if it has one node and that is crowded; else 0
	Shelves bool // the ranks of each node can read one another's posts

	nodes  [][]int // the ranks of each, in order
	nodeOf []int
	block  int // the longest aligned runs of ranks, a power of two, that no node's edge cuts
}

// NewLayout returns the layout of ranks that are on the given nodes. The zero Layout has one node.
func NewLayout(nodeOfRank []int32) Layout {
	l := Layout{nodeOf: make([]int, len(nodeOfRank)), block: ceilPow2(len(nodeOfRank))}
	numbers := map[int32]int{}
	for rank, name := range nodeOfRank {
		if _, seen := numbers[name]; !seen {
			numbers[name], l.nodes = len(l.nodes), append(l.nodes, nil)
		}
		l.nodeOf[rank] = numbers[name]
		l.nodes[numbers[name]] = append(l.nodes[numbers[name]], rank)
		if rank > 0 && name != nodeOfRank[rank-1] {
			l.block = min(l.block, rank&-rank)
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

// Lonely reports whether a rank of a communicator of several nodes has its own to itself.
func (l *Layout) Lonely(rank int) bool { return l.nodes != nil && len(l.nodes[l.nodeOf[rank]]) == 1 }

// widest returns the most ranks on one of several nodes.
func (l *Layout) widest() int {
	return len(slices.MaxFunc(l.nodes, func(a, b []int) int { return len(a) - len(b) }))
}

// contiguous reports whether each node's ranks are adjacent.
func (l *Layout) contiguous() bool { return slices.IsSorted(l.nodeOf) }
