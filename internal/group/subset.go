package group

import "github.com/tutti-mpi/tutti/internal/fault"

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
