package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
	"github.com/tutti-mpi/tutti/internal/rt/group"
)

// The calls that make and free groups, with spares: see spares.go.

// GroupFree keeps no spare that would keep a session or a dynamic peer alive.
//
//tutti:inline
func (c *Call) GroupFree(g *group.Group) error {
	h := c.freed()
	if h.Predefined() {
		return nil
	} else if g.Retains() || inSession(h) {
		return gocall.ErrDirect
	}
	return unlock(lock(), made(handle.Groups.KeepSpare(h)))
}

// inSession reports whether a group comes from a session, or has been freed meanwhile.
//
//tutti:inline
func inSession(h handle.Handle) bool {
	g := handle.Groups.Lookup(h)
	return g == nil || g.Session != nil
}

// reuseGroup looks for the result of a constructor. If its groups are the call's first arguments, inputs says how many.
func (c *Call) reuseGroup(inputs int, k *group.Construction) (handle.Handle, error) {
	for i := range inputs {
		if inSession(c.arg(i).handle()) {
			return 0, gocall.ErrDirect
		}
	}
	if k.Makes(group.Empty) {
		return handle.MPI_GROUP_EMPTY, nil
	}
	lock()
	for i := range handle.Groups.Spares() {
		if k.Makes(handle.Groups.Spare(i).Group) {
			return reused(handle.Groups.Reuse(i))
		}
	}
	return reused(0)
}

func (c *Call) CommGroup(comm *handle.Comm) (handle.Handle, error) {
	if comm.Session != nil {
		return 0, gocall.ErrDirect
	}
	return c.reuseGroup(0, &group.Construction{Kind: group.ByUnion, From: comm.Local, Other: group.Empty})
}

func (c *Call) GroupUnion(g, h *group.Group) (handle.Handle, error) {
	return c.reuseGroup(2, &group.Construction{Kind: group.ByUnion, From: g, Other: h})
}

func (c *Call) GroupIntersection(g, h *group.Group) (handle.Handle, error) {
	return c.reuseGroup(2, &group.Construction{Kind: group.ByIntersection, From: g, Other: h})
}

func (c *Call) GroupDifference(g, h *group.Group) (handle.Handle, error) {
	return c.reuseGroup(2, &group.Construction{Kind: group.ByDifference, From: g, Other: h})
}

func (c *Call) GroupIncl(g *group.Group, ranks []int32) (handle.Handle, error) {
	return c.reuseGroup(1, &group.Construction{Kind: group.ByIncl, From: g, Ranks: ranks})
}

func (c *Call) GroupExcl(g *group.Group, ranks []int32) (handle.Handle, error) {
	return c.reuseGroup(1, &group.Construction{Kind: group.ByExcl, From: g, Ranks: ranks})
}

func (c *Call) GroupRangeIncl(g *group.Group, ranges [][3]int32) (handle.Handle, error) {
	return c.reuseGroup(1, &group.Construction{Kind: group.ByIncl, From: g, Ranges: ranges})
}

func (c *Call) GroupRangeExcl(g *group.Group, ranges [][3]int32) (handle.Handle, error) {
	return c.reuseGroup(1, &group.Construction{Kind: group.ByExcl, From: g, Ranges: ranges})
}
