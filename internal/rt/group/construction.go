package group

// Construction is the arguments of a constructor, for a caller that may not allocate, and so looks for a group that it has already.
type Construction struct {
	Kind        Constructor
	From, Other *Group
	// ByIncl and ByExcl have one of these:
	Ranks  []int32
	Ranges [][3]int32
}

// Constructor names a method that makes a group.
type Constructor uint8

// The constructors.
const (
	ByIncl Constructor = iota
	ByExcl
	ByUnion
	ByIntersection
	ByDifference
)

// comparison matches the members of a result, one by one, with those of a group.
type comparison struct {
	peers   []int32 // the group's
	added   int
	differs bool
	next    int // for ByExcl, the first rank that has been neither kept nor left out
}

//tutti:inline
func (c *comparison) add(peer int32) {
	c.differs = c.differs || c.added >= len(c.peers) || c.peers[c.added] != peer
	c.added++
}

// addIf adds the members of g that are in h, or those that are not.
func (c *comparison) addIf(g, h *Group, in bool) {
	for i := 0; i < g.Size() && !c.differs; i++ {
		if (h.Rank(g.peers[i]) != Undefined) == in {
			c.add(g.peers[i])
		}
	}
}

// keepUpTo adds the members of g before a rank that is left out.
func (c *comparison) keepUpTo(g *Group, rank int) {
	for ; c.next < rank && !c.differs; c.next++ {
		c.add(g.peers[c.next])
	}
	c.next++
}

//tutti:inline
func (c *comparison) addRank(k *Construction, rank int) {
	switch {
	case rank < c.next || rank >= k.From.Size():
		c.differs = true
	case k.Kind == ByIncl:
		c.add(k.From.peers[rank])
	default:
		c.keepUpTo(k.From, rank)
	}
}

// Makes reports whether the arguments are valid, and give the equal of g. It also reports false if excluded ranks are out of order.
func (k *Construction) Makes(g *Group) bool {
	c := comparison{peers: g.peers}
	switch k.Kind {
	case ByUnion:
		if k.From == g && k.Other == Empty { // as in MPI_Comm_group, at any size
			return true
		}
		c.addIf(k.From, Empty, false)
		c.addIf(k.Other, k.From, false)
	case ByIntersection, ByDifference:
		c.addIf(k.From, k.Other, k.Kind == ByIntersection)
	}
	for i := 0; i < len(k.Ranks) && !c.differs; i++ {
		c.addRank(k, int(k.Ranks[i]))
	}
	for _, r := range k.Ranges {
		first, last, stride := int(r[0]), int(r[1]), int(r[2])
		sign := min(max(stride, -1), 1)
		c.differs = c.differs || sign == 0 || (last-first)*sign < 0
		for rank := first; (last-rank)*sign >= 0 && !c.differs; rank += stride {
			c.addRank(k, rank)
		}
	}
	if k.Kind == ByExcl {
		c.keepUpTo(k.From, k.From.Size())
	}
	return !c.differs && c.added == g.Size()
}
