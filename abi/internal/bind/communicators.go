package bind

import (
	"cmp"

	"github.com/tutti-mpi/tutti/abi/internal/direct"
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/mpit"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/group"
)

func (c *call) CommGroup(comm *handle.Comm) (*group.Group, error) { return comm.Group(), nil }

// inherit wraps a duplicate, and gives it the hints in info and the attributes of the original.
func (c *call) inherit(from *handle.Comm, made *core.Comm, info *handle.Info) (*handle.Comm, error) {
	dup := &handle.Comm{Comm: made}
	err := cmp.Or(c.CommSetInfo(dup, info), c.copyAttributes(ownerOf(from), &dup.Attributes))
	if err != nil {
		h := arg{word: c.addComm(dup)}
		_ = c.deleteAttributes(ownerOf(dup)) // the first error is the one to report
		c.freeComm(h)
		return nil, err
	}
	return dup, nil
}

func (c *call) CommDup(comm *handle.Comm) (*handle.Comm, error) { return c.CommDupWithInfo(comm, nil) }

func (c *call) CommDupWithInfo(comm *handle.Comm, info *handle.Info) (*handle.Comm, error) {
	made, err := comm.Dup(c.Caller)
	if err != nil {
		return nil, err
	}
	return c.inherit(comm, made, info)
}

func (c *call) CommIdup(comm *handle.Comm) (*handle.Comm, handle.Handle, error) {
	return c.CommIdupWithInfo(comm, nil)
}

func (c *call) CommIdupWithInfo(comm *handle.Comm, info *handle.Info) (*handle.Comm, handle.Handle, error) {
	made, q, err := comm.StartDup(c.Caller)
	if err != nil {
		return nil, 0, err
	}
	dup, err := c.inherit(comm, made, info)
	return dup, handle.OfRequest(q.ID()), err
}

func (c *call) CommSplit(comm *handle.Comm, color, key int) (*core.Comm, error) {
	return comm.Split(color, key, c.Caller)
}

func (c *call) CommCreate(comm *handle.Comm, g *group.Group) (*core.Comm, error) {
	return comm.Create(g, c.Caller)
}

func (c *call) CommCreateGroup(comm *handle.Comm, g *group.Group, tag int) (*core.Comm, error) {
	return comm.CreateGroup(g, tag, c.Caller)
}

func (c *call) CommCreateFromGroup(g *group.Group, label string, info *handle.Info, _ *handle.Errhandler) (*core.Comm, error) {
	c.hints = info
	return process().CreateFromGroup(g, label, c.Caller)
}

func (c *call) CommFree(comm *handle.Comm) error {
	h := handle.Handle(comm.Owner)
	if err := commKind.checkNotPredefined(h); err != nil {
		return err
	}
	freedHandlers.Store(h, comm.Errhandler.Load())
	if err := c.deleteAttributes(ownerOf(comm)); err != nil {
		return err
	}
	if err := process().DropBuffer(direct.BufferOwner(comm), c.Caller); err != nil {
		return err
	}
	parent.CompareAndSwap(comm, nil)
	comm.Release()
	mpit.Raise(mpit.CommFreed, comm.Size(), comm.Rank)
	return nil
}

func (c *call) CommSetName(comm *handle.Comm, name string) error {
	process().Engine.WaitRecord.NameComm(&comm.Comm.Comm, name)
	return setName(&comm.Label, name)
}

func (c *call) CommRemoteGroup(comm *handle.Comm) (*group.Group, error) { return comm.Remote() }

func (c *call) IntercommCreate(local *handle.Comm, leader int, peer arg, remoteLeader, tag int) (*core.Comm, error) {
	bridge := core.Bridge{Leader: remoteLeader, Tag: tag}
	if between := c.comm(peer.when(local.Rank == leader)); between != nil {
		bridge.Comm = between.Comm
	} else if c.err != nil {
		return nil, c.err
	}
	return local.Join(leader, bridge, c.Caller)
}

func (c *call) IntercommCreateFromGroups(local *group.Group, leader int, remote arg, remoteLeader int,
	label string, info *handle.Info, _ *handle.Errhandler) (*core.Comm, error) {
	c.hints = info
	if remote.word == handle.MPI_GROUP_EMPTY {
		return nil, nil
	}
	other := c.group(remote.when(local.Rank(process().Peer()) == leader))
	if c.err != nil {
		return nil, c.err
	}
	return process().JoinGroups(local, leader, other, remoteLeader, label, c.Caller)
}

func (c *call) IntercommMerge(comm *handle.Comm, high bool) (*core.Comm, error) {
	return comm.Merge(high, c.Caller)
}
