package engine

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
	"github.com/tutti-mpi/tutti/internal/rt/match"
)

// A revoked communicator fails all its requests. A dead peer fails the transfers with it, and on each communicator that it was
// a member of, the collectives, Tutti's own messages, and until that is acknowledged the receives from any source.
// A rank that knows of neither pays one comparison a call: see Healthy.

// Failure says why a request did not succeed.
type Failure uint8

// The failures.
const (
	NoFailure Failure = iota
	// SizeMismatch says that the message was too long, or ended within an element, or in a collective was too short. The protocol ran to its end.
	SizeMismatch
	// The rest cut a request short:
	Aborted           // by Fail
	PeerFailed        // Sent is the world rank of a peer that has, or -1
	ContextRevoked    // see Revoke
	FailurePending    // like PeerFailed, in a request that is Interrupted
	OutOfStep         // an earlier collective of its Sequence has failed
	DeviceFailed      // a call of the GPU's driver has
	PeersDeviceFailed // the sender could not read its message from its GPU
	NotAttached       // the rank Source of a dynamic window lacks some of the Sent bytes at the address Room
)

func (s *Status) cutShort() bool { return s.Failure > SizeMismatch }

// NeedsRecovery reports whether the request fails for a dead peer or a revoked communicator.
func (s *Status) NeedsRecovery() bool { return PeerFailed <= s.Failure && s.Failure <= FailurePending }

// failures is what later requests must be checked against.
type failures struct {
	epoch    uint32             // counts the changes; 0 while nothing has failed
	peers    arena.Vector[link] // that have failed, in order
	ticket   uint32             // the last Node.PassedTicket that a poll has seen
	draining bool               // see takeDeaths
}

// Fail ends a request in failure. It completes as soon as nothing else can touch its buffer. That is at once if it is unmatched,
// and can be cancelled locally. A transfer that has been matched runs to its end first; a generalized request or a task waits for its owner.
func (e *Engine) Fail(r *Request) {
	r.uninterrupt()
	e.fail(r, Aborted)
	e.runRunnable()
}

// Healthy reports whether a communicator is known to have all its members, and not to be revoked. If it reports false, FailureOf decides.
func (e *Engine) Healthy(c *Comm) bool { return c.healthyAt == e.failures.epoch }

// FailureOf returns the failure of any collective on a communicator, and for PeerFailed the world rank of a member that has, or -1.
func (e *Engine) FailureOf(c *Comm) (Failure, int32) {
	if c.checkedAt == e.failures.epoch {
		return c.failure, c.failedPeer
	}
	c.checkedAt, c.failure = e.failures.epoch, NoFailure
	for _, peer := range c.whole().Peers {
		if e.HasFailed(peer) {
			c.failure, c.failedPeer = PeerFailed, e.link(peer).worldRank
			break
		}
	}
	if e.Revoked(c.Context) || c.Parent != 0 && e.Revoked(c.Parent.Ptr().Context) {
		c.failure = ContextRevoked
	}
	if c.failure == NoFailure {
		c.healthyAt = c.checkedAt
	}
	return c.failure, c.failedPeer
}

// CheckMembers returns the error of any collective on a communicator, or nil.
//
//tutti:inline
func (e *Engine) CheckMembers(c *Comm) error {
	if e.Healthy(c) {
		return nil
	}
	return FailureError(e.FailureOf(c))
}

// failureWith returns the failure of a transfer with a valid rank that is about to wait, and the peer.
//
//go:noinline
func (e *Engine) failureWith(c *Comm, rank int) (Failure, int32) {
	if why, _ := e.FailureOf(c); why == NoFailure || rank == ProcNull {
		return NoFailure, 0
	}
	return e.transferFailure(c.Context, c.peer(rank))
}

// CheckPeer returns the error of a transfer with a valid rank, or of a probe that has found no message from it; or nil.
//
//tutti:inline
func (e *Engine) CheckPeer(c *Comm, rank int) error {
	if e.Healthy(c) {
		return nil
	}
	return FailureError(e.failureWith(c, rank))
}

// FailureError words NoFailure, ContextRevoked, or the failure of a peer.
func FailureError(why Failure, peer int32) error {
	class := fault.ProcFailed
	switch why {
	case NoFailure:
		return nil
	case ContextRevoked:
		return gocall.Errorf(fault.Revoked, "a member has called MPIX_Comm_revoke")
	case FailurePending:
		class = fault.ProcFailedPending
	}
	if peer < 0 {
		return gocall.Errorf(class, "a process that the call depends on has died")
	}
	return gocall.Errorf(class, "rank %d of MPI_COMM_WORLD has died", int(peer))
}

// transferFailure returns the failure of a transfer in a context with a peer or AnySource, and the peer's world rank or -1.
func (e *Engine) transferFailure(context uint64, peer int32) (Failure, int32) {
	switch m := e.memberships.find(context); {
	case e.Revoked(context):
		return ContextRevoked, -1
	case e.HasFailed(peer):
		return PeerFailed, e.link(peer).worldRank
	case m != nil && m.failed > 0 && context == m.context+1, m != nil && m.failed > m.acked && peer == AnySource:
		return PeerFailed, e.link(m.lastFailed).worldRank
	}
	return NoFailure, -1
}

// unwanted reports whether no receive can ever match a message.
//
//go:noinline
func (e *Engine) unwanted(key match.Key) bool {
	m := e.memberships.find(key.Context)
	return e.Revoked(key.Context) || m != nil && m.failed > 0 && key.Context == m.context+1
}

// failAffected is called after each change to what has failed.
func (e *Engine) failAffected() {
	e.failures.epoch++
	for id := range e.requests.made {
		r := e.requests.at(id)
		if r.mode == partitionedReceive && r.held {
			r.parts.Ptr().revokeContext()
		}
		r.uninterrupt()
		e.failIfAffected(r)
	}
	// A live peer's RTS stays, since the peer will cancel it and needs an answer.
	for m, next := asUnexpected(e.unexpected.First()), (*unexpected)(nil); m != nil; m = next {
		next = asUnexpected(m.Next())
		if l := m.link.Ptr(); m.rendezvous && l.failed || !m.rendezvous && e.unwanted(m.Key) {
			if !m.rendezvous {
				l.refund(m.size)
			}
			e.unexpected.Remove(&m.Message)
			e.freeUnexpected(m)
		}
	}
	e.runRunnable()
	e.sleepers.signalEvent()
	e.sleepers.wakeAll(&e.sleepers.onRequest) // see GoalOrFailure
}

// checkFailures is called for each request that may be about to wait.
func (e *Engine) checkFailures(r *Request) {
	if e.failures.epoch != 0 {
		e.failIfAffected(r)
	}
}

func (e *Engine) failIfAffected(r *Request) {
	if r.Done() || r.phase == probed {
		return
	}
	why, peer := e.failureOfRequest(r)
	switch {
	case why == NoFailure:
		return
	case !r.Status.cutShort():
		r.Status.Sent = int(peer)
	}
	if why != PeerFailed || r.phase != posted || r.peer != AnySource || r.blocking || r.parent != 0 || r.Key.Internal() {
		e.fail(r, why)
	} else if r.held {
		e.interrupt(r)
	}
}

func (e *Engine) failureOfRequest(r *Request) (Failure, int32) {
	switch {
	case r.mode == collective && r.run != 0:
		return e.FailureOf(r.run.Ptr().comm.Ptr())
	case r.mode == collective:
		return e.FailureOf(r.operation.Ptr().comm.Ptr())
	case r.mode == control && r.link.Ptr().failed:
		return PeerFailed, -1
	case r.Partitioned():
		return e.transferFailure(r.Key.Context, r.peer)
	case r.mode <= Buffered, r.mode == collectiveSend:
		return e.transferFailure(r.Key.Context, r.otherEnd())
	}
	return NoFailure, -1 // it has no peer, or it ends with its children
}

// refuses is for a send or a receive that is about to start. It completes one that must not, and reports whether it has.
// A receive may still take what a peer has sent before it died.
//
//go:noinline
func (e *Engine) refuses(r *Request) bool {
	if r.compound() || r.mode == Receive && !e.unwanted(r.Key) {
		return false
	}
	why, peer := e.transferFailure(r.Key.Context, r.peer)
	if why != NoFailure {
		r.Status.Failure, r.Status.Sent = why, int(peer)
		e.complete(r)
	}
	return why != NoFailure
}

// interrupt ends the waits for a non-blocking receive from any source, which stays posted.
func (e *Engine) interrupt(r *Request) {
	r.phase, r.Status.Failure = interrupted, FailurePending
	if r.sleeper != 0 {
		e.sleepers.wake(r.sleeper.Ptr())
	}
	e.sleepers.signalEvent()
}

// Interrupted reports whether the request is Done only because a failure has not been acknowledged. It must not be finished, since a message may still complete it.
func (r *Request) Interrupted() bool { return r.phase == interrupted }

func (r *Request) uninterrupt() {
	if r.phase == interrupted {
		r.phase = posted
		r.Status.clear()
	}
}

func (e *Engine) fail(r *Request, why Failure) {
	if r.Done() || r.phase == probed {
		return
	}
	first := !r.Status.cutShort()
	if first {
		r.Status.Failure = why
	}
	switch {
	case r.phase == readingRDMA: // the fabric may write to its buffer until endRead
	case r.phase >= awaitingReply && r.link.Ptr().failed:
		r.link.Ptr().drop(r)
		e.complete(r)
	case !first:
	case r.compound():
		e.failCompound(r, why)
	case e.withdraw(r):
		e.complete(r)
	}
}

// drop takes a request off a link that has failed.
func (l *link) drop(r *Request) {
	switch r.phase {
	case awaitingReply:
		l.rtsAnswered(r, false)
	case awaitingData:
		l.awaitingData--
	case readingRDMA:
	case sendingData, readingCMA:
		l.moving.Remove(&r.Node)
	default:
		l.backlog.Remove(&r.Node)
	}
	if r.mode == Receive {
		l.engine.Ptr().incoming--
	}
}

// failCompound starts nothing more of a compound request, and fails its children. Those of a join belong to others, and go on.
func (e *Engine) failCompound(r *Request, why Failure) {
	switch {
	case r.Partitioned():
		r.parts.Ptr().unstarted = 0
	case r.phase == postponed:
		e.complete(r)
		return
	case r.mode == collective && r.run == 0: // it is queued, and will end when it is run
		return
	case r.mode == collective:
		r.run.Ptr().abort()
	}
	if q := e.queueOf(r.phase); q != nil {
		q.Remove(&r.Node)
		r.phase = awaitingChildren
	}
	r.children++ // so that it does not complete within the loop
	for id := range e.requests.made {
		switch child := e.requests.at(id); {
		case child.Done() || child.parent.Ptr() != r:
		case r.mode == join:
			child.parent = 0
			r.children--
		default:
			e.fail(child, why)
		}
	}
	e.childEnded(r)
}
