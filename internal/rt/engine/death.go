package engine

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/rt/list"
)

// How a rank takes the death of a peer. It hears of one from its launcher (see package node). For a dynamic peer it hears from
// its Arbiter, or from the decision of an agreement.

// pollsBeforeFailure bounds the polls that let what has arrived complete, before the news of a death fails it.
const pollsBeforeFailure = 64

// HasFailed reports whether a peer is known to have died. It reports false for ProcNull and AnySource.
func (e *Engine) HasFailed(peer int32) bool {
	return peer >= 0 && e.links.At(int(peer)) != nil && e.links.At(int(peer)).failed
}

// FailPeer fails every request that depends on a peer, now and later. They complete at once, or when the fabric has
// ended their RDMA, so the caller must know that the peer will not touch this rank's memory again.
func (e *Engine) FailPeer(peer int32) {
	if e.closeLink(peer) {
		e.afterDeaths()
	}
}

// takeNews is called when the rank's own pending bit has been set. It reports whether it has done anything.
//
//go:noinline
func (e *Engine) takeNews() bool {
	ticket := e.Node.PassedTicket()
	passed := ticket != e.failures.ticket
	if passed {
		e.failures.ticket = ticket
		e.SignalEvent()
	}
	return e.takeDeaths() || passed
}

func (e *Engine) takeDeaths() bool {
	if !e.FaultTolerant || e.failures.draining {
		return false
	}
	drained := e.nextAnnounced(0) >= 0
	if drained {
		e.failures.draining = true
		for range pollsBeforeFailure {
			if !e.poll(nil) {
				break
			}
		}
		e.failures.draining = false
	}
	found := false
	for peer := e.nextAnnounced(0); peer >= 0; peer = e.nextAnnounced(peer + 1) {
		found = e.closeLink(int32(peer)) || found
	}
	for peer := e.nextAgreedFailure(); peer >= 0; peer = e.nextAgreedFailure() {
		found = e.closeLink(peer) || found
	}
	if found {
		e.afterDeaths()
	}
	return found || drained
}

// nextAnnounced returns the first peer from a number on whose death the launcher has announced, and that has not failed yet; or -1.
func (e *Engine) nextAnnounced(from int) int {
	for word := from / 64; word*64 < e.worldSize; word++ {
		for dead := e.Node.DeadPeers(word); dead != 0; dead &= dead - 1 {
			if peer := word*64 + bits.TrailingZeros64(dead); !e.HasFailed(int32(peer)) && int32(peer) != e.Node.Members[e.Node.Index] {
				return peer
			}
		}
	}
	return -1
}

// nextAgreedFailure returns a dynamic peer whose failure a decided agreement waits for, or -1. For a rank of this job only the
// launcher's word will do, since another job may merely have lost its connection to that rank.
func (e *Engine) nextAgreedFailure() int32 {
	for m := list.First[membership](&e.memberships.all); m != nil; m = list.Next[membership](&m.Node) {
		if m.current == 0 || m.machine.Ptr().UnderWay() {
			continue
		}
		for rank := e.nextUnknownFailure(m, 0); rank >= 0; rank = e.nextUnknownFailure(m, rank+1) {
			if e.Net.isDynamic(m.peer(rank)) {
				return m.peer(rank)
			}
		}
	}
	return -1
}

// closeLink takes the last packets of a dead peer, and then no more. It reports false if the peer had failed already.
func (e *Engine) closeLink(peer int32) bool {
	l := e.link(peer)
	if l.failed {
		return false
	}
	if l.conn == 0 {
		e.readRing(l, nil) // it may have died before it set its pending bit
	}
	if index := e.Node.IndexOf(peer); index >= 0 {
		e.Node.CountOut(index)
		e.Segments.RetireFor(index)
	}
	if l.polled {
		l.polled = false
		e.polled.Remove(e.polled.Index(l))
	}
	l.failed = true
	l.close()
	l.addToLoan(-l.loans.lent)
	e.failures.peers.Push(&e.memory, l)
	return true
}

func (e *Engine) afterDeaths() {
	for m := list.First[membership](&e.memberships.all); m != nil; m = list.Next[membership](&m.Node) {
		if m.size > 0 {
			e.countFailed(m)
		}
	}
	e.failAffected()
	for m, next := list.First[membership](&e.memberships.all), (*membership)(nil); m != nil; m = next {
		next = list.Next[membership](&m.Node)
		e.advanceMembership(m)
	}
	e.Flush()
	if e.links.Len > e.worldSize {
		e.Net.conns.WakeProgressThread() // for the arbiter
	}
}

// FailedPeers returns how many peers are known to have failed.
func (e *Engine) FailedPeers() int { return e.failures.peers.Len }

// FailedPeer returns one of them. They are in the order in which the rank has heard of them.
func (e *Engine) FailedPeer(i int) int32 { return e.failures.peers.At(i).peer }

// Acknowledge acknowledges the first n failures among a registered communicator's members, and returns how many now are.
// Once all are, receives from any source wait again.
func (e *Engine) Acknowledge(c *Comm, n int) int {
	m := e.membership(c.Context)
	if n = min(n, m.failed); n > m.acked {
		m.acked = n
		e.failAffected()
	}
	return m.acked
}
