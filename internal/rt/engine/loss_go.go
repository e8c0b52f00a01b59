package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
)

// Arbiter finds out for a fault-tolerant rank whether a dynamic peer has died, or has only lost its connection.
// Its methods are called under the lock, and must not block. The methods in this file are for it, and need the lock.
type Arbiter interface {
	// Lost says that a peer's connection has ended, and that the peer had not finalized. It may say so again.
	// It leads to FailPeer, or to this rank's exit. Until then the peer's requests wait.
	Lost(peer int32)
	// Receive takes a Loss packet.
	Receive(from int32, body packet.LossBody)
	// Review is called after those, after each death, and at each tick.
	Review()
	// Undecided reports whether a lost peer is waiting for FailPeer.
	Undecided() bool
}

// runArbiter is the arbiter's share of the progress thread.
func (n *Network) runArbiter() {
	e := n.engine
	for i := 0; i < n.losses.Len; i++ {
		p := n.losses.At(i)
		if n.arbiter != nil {
			n.arbiter.Receive(p.from, p.LossBody)
		}
		arena.Delete(&e.memory, p)
	}
	n.losses.Len = 0
	if n.arbiter == nil {
		return
	}
	n.arbiter.Review()
	if undecided := n.arbiter.Undecided(); undecided != n.arbitrating {
		n.arbitrating = undecided
		e.Node.WakeSelf() // the wait record is out of date
	}
}

// SendLoss sends a Loss packet.
func (n *Network) SendLoss(peer int32, body packet.LossBody) {
	e := n.engine
	var h packet.Header
	h.Set(packet.Loss, 0)
	*packet.Body[packet.LossBody](&h) = body
	e.link(peer).sendNotice(&h, 0)
	e.Flush()
	if e.busy.Len > 0 {
		e.Node.WakeSelf() // a sleeper must see to the rest
	}
}

// Reaches reports whether a peer is another rank of the job that is not known to have died, or a dynamic peer that is
// connected and has not finalized.
func (n *Network) Reaches(peer int32) bool {
	e := n.engine
	if n.isDynamic(peer) {
		return !n.hasLeft(peer)
	}
	return !e.HasFailed(peer) && peer != e.Node.Members[e.Node.Index]
}

// endMemberships is for the end of the rank's last session.
func (e *Engine) endMemberships() {
	for m := list.First[membership](&e.memberships.all); m != nil; m = list.Next[membership](&m.Node) {
		m.ended = true
	}
}

// FellowMembers returns the members of all the communicators that have a peer, also of freed ones that are still in an agreement.
// It leaves out those from before the end of the last session.
func (n *Network) FellowMembers(peer int32) map[int32]bool {
	found := map[int32]bool{}
	for m := list.First[membership](&n.engine.memberships.all); m != nil; m = list.Next[membership](&m.Node) {
		has := false
		for rank := 0; rank < m.size && !has && !m.ended; rank++ {
			has = m.peer(rank) == peer
		}
		for rank := 0; rank < m.size && has; rank++ {
			found[m.peer(rank)] = true
		}
	}
	return found
}
