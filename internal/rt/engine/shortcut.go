package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// The commonest calls, a small blocking send and its receive, need no request.

// shortcutPolls bounds how long a receive looks for its message before it is posted.
const shortcutPolls = 64

// TryImmediate tries to complete a valid blocking transfer without a request, and fills
// in s for a receive. If it reports false it has done nothing.
func (e *Engine) TryImmediate(c *Comm, t *Transfer, s *Status) bool {
	if t.Rank < 0 || t.Mode == Synchronous {
		return false
	}
	l := e.link(c.Peers[t.Rank])
	if t.Mode == Receive {
		if m := e.early.find(&e.memory, c.key(t)); m != nil {
			return e.receiveEarly(m, &t.Data, s)
		}
		return e.receiveAtOnce(l, c.key(t), &t.Data, s)
	}
	sent := l.backlog.head == 0 && e.sendEager(l, c.key(t), &t.Data, e.credit)
	if sent && e.ledger != 0 {
		e.noteSend(l, c.key(t), t.Data.size)
	}
	return sent
}

// SendInline is AtOnce for a standard send of a few contiguous bytes, for a door
// that has no Transfer yet. It does nothing unless the rank and tag are valid.
func (e *Engine) SendInline(c *Comm, rank, tag int, addr uintptr, size int) bool {
	if uint(rank) >= uint(len(c.Peers)) || uint(tag) > MaxTag || uint(size) > uint(inlineLimit) {
		return false
	}
	l := e.peers.at(int(c.Peers[rank]))
	if l == nil || l.backlog.head != 0 || !l.takesTiny(e.credit) {
		return false
	}
	e.sendTiny(l, key{c.Context, int32(c.Rank), int32(tag)}, addr, size)
	if e.ledger != 0 {
		e.noteSend(l, key{c.Context, int32(c.Rank), int32(tag)}, size)
	}
	return true
}

// receiveEarly takes a message that came early, if it came whole and fits.
func (e *Engine) receiveEarly(m *message, data *Data, s *Status) bool {
	if m.offered || m.size > data.size || data.ragged(m.size) {
		return false
	}
	e.early.remove(m)
	data.write(m.addr, 0, m.size)
	s.match(m.key, m.size, data)
	if e.ledger != 0 {
		e.noteReceive(m.key, data.size)
		e.noteMatch(m.link.Ptr(), m.key, nil)
	}
	m.link.Ptr().refund(m.size)
	e.discard(m)
	return true
}

// receiveAtOnce is for a message that has not come early. It takes the link's next record if that
// is the whole message, no other receive can have a claim on it, and the engine has nothing else to do.
func (e *Engine) receiveAtOnce(l *link, k key, data *Data, s *Status) bool {
	if l.wire != 0 || !e.posted.empty() || e.busy.n != 0 || e.callbacks.head|e.awaiting.head != 0 || !e.quietBut(l) {
		return false
	}
	rec := l.in.peek()
	if rec == nil {
		if e.node.crowded() {
			return false
		}
		for polls := 0; rec == nil; polls++ {
			if polls == shortcutPolls || !e.quietBut(l) {
				return false
			}
			cpu.Pause()
			rec = l.in.peek()
		}
		l.out.expect()
	} else if l.in.next%recordsAhead == 0 {
		l.in.lookAhead()
	}
	size := int(rec.length)
	if rec.kind != eagerRecord || !k.accepts(rec.key) || size > data.size || data.ragged(size) {
		return false
	}
	data.write(l.in.payload(rec), 0, size)
	l.out.prepareData()
	s.match(rec.key, size, data)
	if e.ledger != 0 {
		e.noteReceive(k, data.size)
		e.noteMatch(l, rec.key, nil)
	}
	l.used = true
	l.refund(size)
	if l.in.pass(rec) {
		e.report(l)
	}
	return true
}

// receiveStep starts a plan's receive, and needs no request if it can make it at once.
func (e *Engine) receiveStep(n *run, rank int32, data Data, later []plan.Step) {
	var s Status
	var made bool
	c := n.comm.Ptr()
	k := key{c.Context + 1, rank, n.tag}
	if data.size == 0 && n.sparse {
		return
	} else if m := e.early.find(&e.memory, k); m != nil {
		made = e.receiveEarly(m, &data, &s)
	} else if n.eager && data.size <= eagerLimit && !maySend(later) {
		made = e.receiveAtOnce(e.link(c.Peers[rank]), k, &data, &s)
	}
	if !made {
		n.eager = false
		e.startStep(n, Receive, rank, data)
	} else if s.Sent != s.Room {
		e.mismatch(n, rank, s.Sent, s.Room)
	}
}

// maySend reports whether a send could come before the next wait, so that a message may depend on it.
func maySend(steps []plan.Step) bool {
	for i := 0; i < len(steps) && steps[i].Op != plan.Wait; i++ {
		if steps[i].Op == plan.Send || i == shortWalk {
			return true
		}
	}
	return false
}

// quietBut is a poll that only looks. It reports whether no other link, and no other caller, wants attention.
func (e *Engine) quietBut(l *link) bool {
	own := e.node.own.Ptr()
	for word := 0; word*64 < e.node.ranks; word++ {
		if own.knocks[word].Load() != 0 {
			return false
		}
	}
	for i := range e.hot.n {
		if other := e.hot.at(i); other != l && other.in.peek() != nil {
			return false
		}
	}
	e.age()
	return e.contenders.Load() == 0
}
