package handle

import "github.com/tutti-mpi/tutti/internal/rt/topo"

// These give the lengths of a call's arrays. Each is 0 if the communicator is nil, or lacks such a topology.

// PeerCount returns how many ranks the communicator sends to.
func (c *Comm) PeerCount() int {
	if c == nil {
		return 0
	}
	return len(c.Peers)
}

// MemberCount returns how many ranks its own group has.
func (c *Comm) MemberCount() int {
	if c == nil {
		return 0
	}
	return c.Members
}

// Dimensions returns how many its grid has.
func (c *Comm) Dimensions() int { return len(c.topology().Dims) }

// Sources returns how many neighbours the rank receives from.
func (c *Comm) Sources() int { return len(c.topology().In.Ranks) }

// Targets returns how many it sends to.
func (c *Comm) Targets() int { return len(c.topology().Out.Ranks) }

var noTopology topo.Topology

func (c *Comm) topology() *topo.Topology {
	if c == nil || c.Topology == nil {
		return &noTopology
	}
	return c.Topology
}
