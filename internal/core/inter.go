package core

import (
	"runtime"
	"slices"

	"github.com/tutti-mpi/tutti/internal/coll"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// inter is the part of a communicator that only an intercommunicator has. An intercommunicator's Peers are the remote
// group's.
type inter struct {
	remote *group.Group
	// both has the two groups, in an order that they agree on. It runs all the collectives.
	both              *Comm
	localAt, remoteAt int // where each group starts in it
}

// NewInter returns an intercommunicator whose groups have agreed on a context.
func (p *Process) NewInter(context uint64, local, remote *group.Group) *Comm {
	c := &Comm{p: p}
	c.setGroups(context, local, remote)
	p.unlessHalted(c.register)
	return c
}

func (c *Comm) setGroups(context uint64, local, remote *group.Group) {
	c.setGroup(context, local)
	c.Peers = remote.Peers()
	c.inter = &inter{remote: remote}
	if c.p.comparePeers(local.Peers()[0], remote.Peers()[0]) < 0 {
		c.inter.both = c.p.newBareComm(context, local.Union(remote))
		c.inter.remoteAt = local.Size()
	} else {
		c.inter.both = c.p.newBareComm(context, remote.Union(local))
		c.inter.localAt = remote.Size()
	}
	c.inter.both.countDynamicPeers()
	c.Union = raw.RefTo(&c.inter.both.Comm)
}

// interCall describes a collective with a valid root to its planner.
func (c *Comm) interCall(kind plan.Kind, root int) coll.Inter {
	call := coll.Inter{
		Kind: kind, Rank: c.inter.both.Rank, Root: root,
		Local: group.Consecutive(c.inter.localAt, c.Size()), Remote: group.Consecutive(c.inter.remoteAt, len(c.Peers)),
	}
	if root == Root {
		call.Root = call.Rank
	} else if root != ProcNull {
		call.Root = call.Remote[root]
	}
	return call
}

// Remote returns the other group of an intercommunicator.
func (c *Comm) Remote() (*group.Group, error) {
	if c.inter == nil {
		return nil, fault.New(fault.Comm, "it is not an intercommunicator")
	}
	return c.inter.remote, nil
}

// Whole returns the intracommunicator on which c's collectives run: c itself, or the union of an intercommunicator's
// groups.
func (c *Comm) Whole() *Comm {
	if c.inter != nil {
		return c.inter.both
	}
	return c
}

// Bridge is how the leaders of two groups reach each other. Only a leader needs one.
type Bridge struct {
	Comm        *Comm
	Leader, Tag int // the other leader's rank in Comm
}

// Join returns an intercommunicator between c's ranks and another group, which calls it too.
func (c *Comm) Join(leader int, bridge Bridge, caller uintptr) (*Comm, error) {
	if err := c.NeedIntra(); err != nil {
		return nil, err
	}
	if leader < 0 || leader >= c.Size() {
		return nil, fault.New(fault.Rank, "the local leader is %d, and the communicator has ranks 0 to %d", leader, c.Size()-1)
	}
	theirs, region := c.newDescription()
	if c.Rank == leader {
		err := c.exchangeGroups(bridge, theirs, caller)
		if fault.NeedsRecovery(err) { // the group would wait for ever
			theirs[0], theirs[1] = int64(fault.ClassOf(err)), groupFailed
		} else if err != nil {
			return nil, err
		}
	}
	err := c.Collective(&Arguments{Kind: plan.Bcast, Recv: region, Root: leader, Caller: caller})
	if err != nil && (c.Rank != leader || theirs[1] != otherWorlds) { // else the other leader waits for this one
		return nil, err
	}
	if theirs[1] == groupFailed {
		return nil, fault.New(fault.Class(theirs[0]), "one of the two groups, or the peer communicator, has lost a member or been revoked")
	}
	if theirs[1] == otherWorlds {
		return c.p.Worlds.Join(c, leader, bridge, caller)
	}
	var peers []int32
	for _, peer := range theirs[1:slices.Index(theirs, -1)] {
		if rank := c.group.Rank(int32(peer)); rank != Undefined {
			return nil, fault.New(fault.Comm, "rank %d of the local group is in the remote group too", rank)
		}
		peers = append(peers, int32(peer))
	}
	return c.p.NewInter(uint64(theirs[0]), c.group, group.New(peers)), nil
}

// newDescription returns room for the other group's description: a context that it proposes, then its peers, then -1.
func (c *Comm) newDescription() ([]int64, Region) {
	if c.mixed { // the worlds' sizes may differ
		return HeapWords(2)
	}
	return HeapWords(c.p.size + 2)
}

// exchangeGroups exchanges the groups' descriptions with the other leader. It leaves the other's in theirs, with the
// context that both choose.
func (c *Comm) exchangeGroups(b Bridge, theirs []int64, caller uintptr) error {
	if b.Leader < 0 || b.Leader >= len(b.Comm.Peers) {
		return fault.New(fault.Rank, "the remote leader is %d, and the peer communicator has ranks 0 to %d", b.Leader, len(b.Comm.Peers)-1)
	}
	if err := c.p.Locked(func() error { return c.p.Engine.CheckMembers(&c.Comm) }); err != nil {
		return b.refuse(err, caller)
	}
	ours, region := HeapWords(c.Size() + 2)
	ours[0], ours[len(ours)-1] = int64(c.p.newContext()), -1
	for i, peer := range c.Peers {
		ours[1+i] = int64(peer)
	}
	spansWorlds := c.mixed || int(b.Comm.Peers[b.Leader]) >= c.p.size
	if spansWorlds {
		ours[1] = otherWorlds
		region.Count = 2
	}
	received, in := HeapWords(c.p.size + 2)
	err := b.Exchange(region, in, caller)
	if received[1] != groupFailed {
		received[0] = min(received[0], ours[0])
		if spansWorlds {
			received[1] = otherWorlds
		}
	}
	copy(theirs, received)
	return err
}

// These take the place of a group's peers.
const (
	otherWorlds = -2 // the two groups are not all of one world
	groupFailed = -3 // the error's class takes the place of the context
)

// refuse takes the place of exchangeGroups for a leader whose group has failed. It tells the other leader why, and returns that.
func (b Bridge) refuse(why error, caller uintptr) error {
	ours, out := HeapWords(2)
	ours[0], ours[1] = int64(fault.ClassOf(why)), groupFailed
	theirs, in := HeapWords(b.Comm.p.size + 2)
	_ = b.Exchange(out, in, caller) // if that fails, so does the other leader's
	runtime.KeepAlive([]any{ours, theirs})
	return why
}

// Exchange sends to the other leader and receives from it, in a context that the program's messages cannot match.
func (b Bridge) Exchange(out, in Region, caller uintptr) error {
	c := &Comm{p: b.Comm.p, Comm: engine.Comm{Context: b.Comm.Context ^ leaderContext, Rank: b.Comm.Rank, Peers: b.Comm.Peers}}
	err := c.Exchange(
		&Transfer{Buffer: out, Rank: b.Leader, Tag: b.Tag, Caller: caller},
		&Transfer{Mode: Receive, Buffer: in, Rank: b.Leader, Tag: b.Tag, Caller: caller}, false, new(Status))
	return err
}

// JoinGroups returns an intercommunicator between two groups that have no communicator, or nil on a rank outside local.
func (p *Process) JoinGroups(local *group.Group, leader int, remote *group.Group, remoteLeader int, label string, caller uintptr) (*Comm, error) {
	c, failure := p.CreateFromGroup(local, label, caller)
	leads := local.Rank(p.Peer()) == leader
	if c != nil {
		defer c.Release()
	} else if !leads || !fault.NeedsRecovery(failure) {
		return nil, failure
	}
	if !leads {
		return c.Join(leader, Bridge{}, caller)
	}
	other, err := remote.Incl([]int{remoteLeader})
	if err != nil {
		return nil, err
	}
	pair := p.selfGroup().Union(other)
	if p.comparePeers(other.Peers()[0], p.Peer()) < 0 {
		pair = other.Union(pair)
	}
	var bridge Bridge
	bridge.Comm, err = p.CreateFromGroup(pair, "leaders of "+label, caller)
	if fault.NeedsRecovery(err) { // the other leader has died. The exchange with it fails too, and the group is told
		bridge.Comm = p.newComm(p.newContext(), pair)
	} else if err != nil {
		return nil, err
	}
	defer bridge.Comm.Release()
	bridge.Leader = pair.Size() - 1 - bridge.Comm.Rank
	if c == nil {
		return nil, bridge.refuse(failure, caller)
	}
	return c.Join(leader, bridge, caller)
}

// Merge returns an intracommunicator of an intercommunicator's groups. If just one group gives high, it comes last.
func (c *Comm) Merge(high bool, caller uintptr) (*Comm, error) {
	if _, err := c.Remote(); err != nil {
		return nil, err
	}
	key := 0
	if high {
		key = 1
	}
	return c.inter.both.Split(0, key, caller)
}
