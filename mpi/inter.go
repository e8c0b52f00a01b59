package mpi

import (
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
)

// Root is the root argument that the root itself passes in a collective across an
// intercommunicator. The rest of its group pass [ProcNull], and the other group passes the root's
// rank.
const Root = core.Root

// Intercomm returns an intercommunicator between c's ranks and another group, which calls it too.
// In the result, Rank and Size are still those of c, every rank that a call names is in the other
// group, and a collective moves data from each group to the other.
//
// Each group has a leader. Only the leaders use the last three arguments: a communicator that holds
// both leaders, the other leader's rank in it, and a tag that they agree on.
//
//go:noinline
func (c *Comm) Intercomm(leader int, bridge *Comm, remoteLeader, tag int) (*Comm, error) {
	caller := cpu.Caller()
	return c.derive("Intercomm", caller, func() (*core.Comm, error) {
		if c.Rank() != leader {
			return c.core.Join(leader, core.Bridge{}, caller)
		}
		if err := bridge.usable(); err != nil {
			return nil, err
		}
		return c.core.Join(leader, core.Bridge{Comm: bridge.core, Leader: remoteLeader, Tag: tag}, caller)
	})
}

// RemoteSize returns the number of ranks in an intercommunicator's other group, and 0 for any other communicator.
func (c *Comm) RemoteSize() int {
	if c.null() || !c.core.Inter() {
		return 0
	}
	return len(c.core.Peers)
}

// Merge returns an ordinary communicator of both groups of an intercommunicator. If only one group
// passes high as true, its ranks come last. It is collective.
//
//go:noinline
func (c *Comm) Merge(high bool) (*Comm, error) {
	caller := cpu.Caller()
	return c.derive("Merge", caller, func() (*core.Comm, error) { return c.core.Merge(high, caller) })
}
