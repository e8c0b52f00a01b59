package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
)

// The news that a communicator is revoked spreads in log2(n) steps: each member that hears it tells those at a distance
// of 1, 2, 4 and so on in both directions. In place of a member that has failed, it tells the next. A member that has freed
// the communicator, or has yet to make it, cannot forward the news and answers so; the one that is beside it then tells the next too.

// Revoke fails every request on a communicator, now and later, on all its members.
func (e *Engine) Revoke(c *Comm) {
	e.revoke(e.membership(c.Context))
	e.Flush()
}

// Revoked reports whether this rank knows that the communicator with a context has been revoked.
func (e *Engine) Revoked(context uint64) bool {
	if m := e.memberships.find(context); m != nil {
		return m.revoked
	}
	revoked, _ := e.memberships.revoked.lookUp(context)
	return revoked
}

// revoke may drop the membership.
func (e *Engine) revoke(m *membership) {
	news := !m.revoked
	m.revoked = true
	if news {
		e.forwardRevoke(m)
	}
	if m.size == 0 && m.machine == 0 {
		e.dropMembership(m)
	}
	if news {
		e.failAffected()
	}
}

// forwardRevoke tells the neighbours of a revoked communicator that have not been told.
func (e *Engine) forwardRevoke(m *membership) {
	for distance := 1; m.revoked && distance < m.size; distance *= 2 {
		m.forwarded = true
		e.tellRevoked(m, distance, 1)
		e.tellRevoked(m, m.size-distance, -1)
	}
}

// tellRevoked tells the first member, going in steps from a distance on, that can forward the news.
func (e *Engine) tellRevoked(m *membership, distance, step int) {
	beside := distance == 1 || distance == m.size-1
	for ; 0 < distance && distance < m.size; distance += step {
		rank := (m.rank + distance) % m.size
		if e.HasFailed(m.peer(rank)) || beside && m.unaware.Has(rank) {
			continue
		}
		if !m.told.Has(rank) {
			m.told.Add(&e.memory, rank)
			m.unanswered.Add(&e.memory, rank)
			e.link(m.peer(rank)).sendRevoke(match.Key{Context: m.context, Source: int32(m.rank), Tag: int32(rank)}, packet.RevokeBody{})
		}
		return
	}
}

// sendRevoke takes a key whose Source is the sender's rank, and whose Tag is the receiver's.
func (l *link) sendRevoke(key match.Key, body packet.RevokeBody) {
	var h packet.Header
	h.Set(packet.Revoke, 0)
	h.Key = key
	*packet.Body[packet.RevokeBody](&h) = body
	l.sendNotice(&h, 0)
}

func (l *link) handleRevoke(key match.Key, body *packet.RevokeBody) {
	e, from := l.engine.Ptr(), int(key.Source)
	if !body.Answer {
		m := e.membership(key.Context)
		if from < m.size {
			m.told.Add(&e.memory, from)
		}
		key.Source, key.Tag = key.Tag, key.Source
		l.sendRevoke(key, packet.RevokeBody{Answer: true, Forwards: m.size > 0 || m.forwarded})
		e.revoke(m)
	} else if m := e.memberships.find(key.Context); m != nil && m.unanswered.Has(from) {
		m.unanswered.Remove(from)
		if !body.Forwards {
			m.unaware.Add(&e.memory, from)
		}
		e.advanceMembership(m)
	}
}
