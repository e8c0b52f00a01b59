package group

import (
	"cmp"
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// New returns the group whose rank i is peers[i]. The peers must be distinct.
func New(peers []int32) *Group { return adopt(slices.Clone(peers)) }

// Consecutive returns the n ranks, peers or indices from first on.
func Consecutive[T int | int32](first T, n int) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = first + T(i)
	}
	return all
}

// NewRetaining returns a group that keeps holds alive, as does every group derived from it. It is for
// dynamic peers, whose indices are reused once nothing refers to them.
func NewRetaining[T any](peers []int32, holds []T) *Group {
	if len(holds) == 0 {
		return New(peers)
	}
	return New(peers).retain(holds)
}

// retain makes a new group keep holds alive, and returns the group.
func (g *Group) retain(holds any) *Group {
	if g != Empty {
		g.holds = holds
	}
	return g
}

// adopt returns the group of the peers, and keeps the slice.
func adopt(peers []int32) *Group {
	if len(peers) == 0 {
		return Empty
	}
	g := &Group{peers: peers}
	if !consecutive(peers) {
		g.byPeer = Consecutive[int32](0, len(peers))
		slices.SortFunc(g.byPeer, func(a, b int32) int { return cmp.Compare(peers[a], peers[b]) })
	}
	return g
}

func consecutive(peers []int32) bool {
	for rank, peer := range peers {
		if int(peer) != int(peers[0])+rank {
			return false
		}
	}
	return true
}

// Union returns the members of g, then the other members of h.
func (g *Group) Union(h *Group) *Group {
	union := adopt(slices.Concat(g.peers, h.without(g.has)))
	if !h.Retains() {
		return union.retain(g.holds)
	}
	return union.retain([2]any{g.holds, h.holds})
}

// Intersection returns the members of g that are in h, in g's order.
func (g *Group) Intersection(h *Group) *Group { return adopt(g.without(h.lacks)).retain(g.holds) }

// Difference returns the members of g that are not in h, in g's order.
func (g *Group) Difference(h *Group) *Group { return adopt(g.without(h.has)).retain(g.holds) }

func (g *Group) has(peer int32) bool { return g.Rank(peer) != Undefined }

func (g *Group) lacks(peer int32) bool { return !g.has(peer) }

func (g *Group) without(drop func(peer int32) bool) []int32 {
	return slices.DeleteFunc(slices.Clone(g.peers), drop)
}

// Incl returns the group whose rank i is g's ranks[i].
func (g *Group) Incl(ranks []int) (*Group, error) {
	peers := make([]int32, len(ranks))
	seen := make([]bool, g.Size())
	for i, rank := range ranks {
		if err := g.check(rank); err != nil {
			return nil, err
		}
		if seen[rank] {
			return nil, fault.New(fault.Rank, "rank %d is given twice", rank)
		}
		peers[i], seen[rank] = g.peers[rank], true
	}
	return adopt(peers).retain(g.holds), nil
}

// Excl returns g without the ranks.
func (g *Group) Excl(ranks []int) (*Group, error) { return g.complement(g.Incl(ranks)) }

// RangeIncl returns the group of the ranks in the ranges. Each is a first rank, a last rank and a
// stride.
func (g *Group) RangeIncl(ranges [][3]int) (*Group, error) {
	var ranks []int
	for i, r := range ranges {
		first, last, stride := r[0], r[1], r[2]
		if err := g.check(first); err != nil {
			return nil, err
		}
		if stride == 0 || stride > 0 && last < first || stride < 0 && last > first {
			return nil, fault.New(fault.Arg, "stride %d of range %d does not lead from %d to %d", stride, i, first, last)
		}
		// One rank more than g has is enough for Incl to find a bad or repeated one.
		for rank := first; len(ranks) <= g.Size() && (stride > 0 && rank <= last || stride < 0 && rank >= last); rank += stride {
			ranks = append(ranks, rank)
			if stride > 0 && stride > last-rank {
				break // the next step could overflow
			}
		}
	}
	return g.Incl(ranks)
}

// RangeExcl returns g without the ranks in the ranges.
func (g *Group) RangeExcl(ranges [][3]int) (*Group, error) { return g.complement(g.RangeIncl(ranges)) }

func (g *Group) complement(subset *Group, err error) (*Group, error) {
	if err != nil {
		return nil, err
	}
	return g.Difference(subset), nil
}
