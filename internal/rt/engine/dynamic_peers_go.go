package engine

import (
	"context"
	"errors"

	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/netconn"
)

// A dynamic peer is a process of another job, met by spawn or by connect and accept. It has a number above the world's
// own, and a socket from when the two first meet until one exits. The methods here take the lock themselves, unless they say otherwise.

// ErrAwaited is the loss of a dynamic peer that a caller waits for in vain.
var ErrAwaited = errors.New("it has finalized or exited, and this rank waits for it")

// AllowDynamicPeers starts the network if there is none. Its first call comes from within a call of the program's.
// Under the lock, gone is told of each dynamic peer that goes: why is nil if it had finalized, or if the engine has failed it.
// It may be told of one more than once. Only a fault-tolerant engine needs the arbiter.
func (n *Network) AllowDynamicPeers(gone func(peer int32, why error), arbiter Arbiter) error {
	e := n.engine
	e.AllowOverlap()
	if err := e.Enter(); err != nil {
		return err
	}
	defer e.Unlock()
	n.dynamicGone, n.arbiter = gone, arbiter
	if n.on {
		return nil
	}
	return n.Start(nil, nil, 0)
}

// AddDynamicPeer returns a new number. Until ConnectDynamicPeer, that peer counts as gone.
func (n *Network) AddDynamicPeer() (int32, error) {
	e := n.engine
	if err := e.Enter(); err != nil {
		return 0, err
	}
	defer e.Unlock()
	e.links.Grow(&e.memory, 1)
	l := e.newLink(int32(e.links.Len - 1))
	l.worldRank = -1
	l.conn.Ptr().Dynamic = true
	l.conn.Ptr().State = netconn.Closed
	return l.peer, nil
}

// ConnectDynamicPeer connects one through a non-blocking stream socket, which stays open until it has gone.
func (n *Network) ConnectDynamicPeer(peer int32, fd int) {
	n.withLink(int(peer), func(l *link, c *netconn.Conn) {
		if !l.failed {
			c.UseSocket(fd)
		}
	})
}

// loseDynamicPeer is for one that has gone without finalizing, or is awaited in vain. No launcher announces its death.
func (n *Network) loseDynamicPeer(peer int32, why error) {
	switch e := n.engine; {
	case !e.FaultTolerant:
		n.dynamicGone(peer, why)
	case e.link(peer).conn.Ptr().PeerFinalized || e.link(peer).conn.Ptr().PeerMayExit:
		e.FailPeer(peer)
	default:
		n.arbiter.Lost(peer)
		n.conns.WakeProgressThread()
	}
}

// ClearFinalized says that a dynamic peer that had finalized has started another session.
func (n *Network) ClearFinalized(peer int32) {
	n.withLink(int(peer), func(_ *link, c *netconn.Conn) { c.PeerFinalized, c.PeerMayExit = false, false })
}

// Reclaim returns those of some dynamic peers, which have gone, that no message or request refers to. Their numbers are as new.
func (n *Network) Reclaim(peers []int32) (reclaimed []int32) {
	e := n.engine
	if len(peers) == 0 || e.Enter() != nil {
		return nil
	}
	defer e.Unlock()
	used := map[int32]bool{}
	for m := e.unexpected.First(); m != nil; m = m.Next() {
		used[asUnexpected(m).link.Ptr().peer] = true
	}
	for id := range e.requests.made {
		if r := e.requests.at(id); r.phase == probed {
			used[r.message.Ptr().link.Ptr().peer] = true
		} else if r.Persistent && r.held || !r.Done() {
			used[r.otherEnd()] = true
		}
	}
	members := e.registeredDynamicPeers()
	for _, peer := range peers {
		l := e.links.At(int(peer))
		if members[peer] && !used[peer] {
			e.FailPeer(peer) // a freed communicator's last notices must not wait for it
		}
		if members[peer] || used[peer] || l.busy || !l.idle() {
			continue
		}
		if l.conn.Ptr().Reset() {
			l.addToLoan(-l.loans.lent)
			e.forgetFailure(l)
			l.credits, l.loans, l.awaitingData, l.failed = credits{}, loans{}, 0, false
			reclaimed = append(reclaimed, peer)
		}
	}
	return reclaimed
}

// registeredDynamicPeers returns those that a membership refers to.
func (e *Engine) registeredDynamicPeers() map[int32]bool {
	found := map[int32]bool{}
	for m := list.First[membership](&e.memberships.all); m != nil; m = list.Next[membership](&m.Node) {
		for rank := range m.size {
			if e.Net.isDynamic(m.peer(rank)) {
				found[m.peer(rank)] = true
			}
		}
	}
	return found
}

// forgetFailure takes a link out of those that have failed, if it is there, and keeps their order.
func (e *Engine) forgetFailure(l *link) {
	if failed := &e.failures.peers; l.failed {
		for i := failed.Index(l) + 1; i < failed.Len; i++ {
			*failed.Slot(i - 1) = *failed.Slot(i)
		}
		failed.Len--
	}
}

// Needs reports whether a transfer with the peer is under way. The caller holds the lock.
func (n *Network) Needs(peer int32) bool {
	return n.anyUnderWay(func(r *Request) bool { return r.otherEnd() == peer })
}

// HasFreedTransfers reports whether a transfer that the program has freed is still moving in a context. The caller holds the lock.
func (n *Network) HasFreedTransfers(context uint64) bool {
	return n.engine.freedSends+n.engine.incoming > 0 && n.anyUnderWay(func(r *Request) bool {
		return r.freed && r.mode <= control && r.phase != posted && r.Key.Context == context
	})
}

// SendsToDynamicPeers reports whether a send is under way to a dynamic peer that may yet receive it. The caller holds the lock.
func (n *Network) SendsToDynamicPeers() bool {
	return n.conns.DynamicPeers > 0 && n.anyUnderWay(func(r *Request) bool {
		peer := r.otherEnd()
		return r.mode != Receive && n.isDynamic(peer) && !n.hasLeft(peer)
	})
}

func (n *Network) anyUnderWay(is func(*Request) bool) bool {
	for id := range n.engine.requests.made {
		if r := n.engine.requests.at(id); !r.Done() && r.phase != probed && is(r) {
			return true
		}
	}
	return false
}

// hasLeft reports whether a dynamic peer has finalized or gone.
func (n *Network) hasLeft(peer int32) bool {
	c := n.engine.links.At(int(peer)).conn.Ptr()
	return c.State == netconn.Closed || c.PeerFinalized
}

// reportAwaitedInVain looks for a caller that sleeps until a dynamic peer acts, though that has left. The caller holds the lock.
func (n *Network) reportAwaitedInVain() {
	e := n.engine
	report := func(peer int32) bool {
		left := n.isDynamic(peer) && n.hasLeft(peer)
		if left {
			n.loseDynamicPeer(peer, ErrAwaited)
		}
		return left
	}
	if x := e.WaitRecord.expectation(); x != nil && x.request == 0 && !e.sleepers.onEvent.Empty() {
		report(x.peer)
	}
	if !e.sleepers.any() {
		return
	}
	n.anyUnderWay(func(r *Request) bool {
		if r.mode == agreement {
			return report(e.awaitedInAgreement(r))
		}
		whole := r
		if r.parent != 0 {
			whole = r.parent.Ptr()
		}
		// A collective cannot be cancelled, so it will be waited for.
		return (whole.sleeper != 0 || whole.mode == collective) && report(r.otherEnd())
	})
}

// Await runs work, which may block on what lies outside the job, and advances everything meanwhile.
// The rank does not count as stuck. AllowDynamicPeers has been called.
func (n *Network) Await(work func() error) error { return n.AwaitFor(nil, work) }

// AwaitFor is Await within a collective on c, unless that is nil. If c fails it returns that error at once, and work goes on.
func (n *Network) AwaitFor(c *Comm, work func() error) error {
	e := n.engine
	if err := e.Enter(); err != nil {
		return err
	}
	defer e.Unlock()
	count := func(change int) {
		n.outsideWork += change
		e.Node.WakeSelf() // the wait record is out of date
	}
	var outcome error
	done := false
	count(1)
	defer count(-1)
	go func() {
		result := work()
		if e.Enter() == nil {
			done, outcome = true, result
			e.SignalEvent()
			e.Unlock()
		}
	}()
	for !done {
		var err error
		if c != nil {
			err = e.CheckMembers(c)
		}
		if err == nil {
			err = e.Wait(context.Background(), e.NextEvent())
		}
		if err != nil {
			return err
		}
	}
	return outcome
}
