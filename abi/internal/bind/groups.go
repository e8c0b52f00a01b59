package bind

import "github.com/tutti-mpi/tutti/internal/rt/group"

func (c *call) GroupFree(*group.Group) error { return nil }

func (c *call) GroupUnion(g, h *group.Group) (*group.Group, error) { return g.Union(h), nil }

func (c *call) GroupIntersection(g, h *group.Group) (*group.Group, error) {
	return g.Intersection(h), nil
}

func (c *call) GroupDifference(g, h *group.Group) (*group.Group, error) { return g.Difference(h), nil }

func (c *call) GroupIncl(g *group.Group, ranks []int32) (*group.Group, error) {
	return g.Incl(convert(ranks, widenRank))
}

func (c *call) GroupExcl(g *group.Group, ranks []int32) (*group.Group, error) {
	return g.Excl(convert(ranks, widenRank))
}

func widenRank(rank int32) int { return int(rank) }

func (c *call) GroupRangeIncl(g *group.Group, ranges [][3]int32) (*group.Group, error) {
	return g.RangeIncl(convert(ranges, widen))
}

func (c *call) GroupRangeExcl(g *group.Group, ranges [][3]int32) (*group.Group, error) {
	return g.RangeExcl(convert(ranges, widen))
}

func widen(r [3]int32) [3]int { return [3]int{int(r[0]), int(r[1]), int(r[2])} }
