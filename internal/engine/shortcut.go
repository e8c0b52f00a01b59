package engine

import (
	"github.com/tutti-mpi/tutti/internal/cpu"
	"github.com/tutti-mpi/tutti/internal/plan"
)

// The commonest calls, a small blocking send and its receive, need no request.

// shortcutPolls bounds how long a receive looks for its message before it is posted.
const shortcutPolls = 64

// AtOnce tries to complete a valid blocking transfer without a request, and fills
// in s for a receive. If it reports false it has done nothing.
func (e *Engine) AtOnce(c *Comm, t *Transfer, s *Status) bool {
	if t.Rank < 0 || t.Mode == Synchronous {
		return false
	}
	l := e.link(c.Peers[t.Rank])
	if t.Mode == Receive {
		return e.receiveAtOnce(l, c.key(t), &t.Data, s)
	}
	return l.backlog.head == 0 && e.sendEager(l, c.key(t), &t.Data, e.credit)
}

// SendTiny is AtOnce for a standard send of a few contiguous bytes, for a door
// that has no Transfer yet. It does nothing unless the rank and tag are valid.
func (e *Engine) SendTiny(c *Comm, rank, tag int, addr uintptr, size int) bool {
	if uint(rank) >= uint(len(c.Peers)) || uint(tag) > MaxTag || uint(size) > uint(inlineLimit) {
		return false
	}
	l := e.peers.at(int(c.Peers[rank]))
	if l == nil || l.backlog.head != 0 || !l.takesTiny(e.credit) {
		return false
	}
	e.sendTiny(l, key{c.Context, int32(c.Rank), int32(tag)}, addr, size)
	return true
}

// receiveAtOnce takes the link's next record if that is the whole message, no other
// receive can have a claim on it, and the engine has nothing else to do.
func (e *Engine) receiveAtOnce(l *link, k key, data *Data, s *Status) bool {
	if l.wire != 0 || !e.posted.empty() || e.busy.n != 0 || e.callbacks.head|e.awaiting.head != 0 || e.early.find(&e.memory, k) != nil || !e.quietBut(l) {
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
	l.used = true
	l.refund(size)
	if l.in.pass(rec) {
		e.report(l)
	}
	return true
}

// receiveStep is receiveAtOnce for a step of a plan, unless the message may depend on a send that comes later.
func (e *Engine) receiveStep(n *run, rank int32, data *Data, later []plan.Step) bool {
	for i := 0; i < len(later) && later[i].Op != plan.Wait; i++ {
		if later[i].Op == plan.Send || i == shortWalk {
			return false
		}
	}
	var s Status
	c := n.comm.Ptr()
	if data.size == 0 && n.sparse || data.size > eagerLimit || !e.receiveAtOnce(e.link(c.Peers[rank]), key{c.Context + 1, rank, n.tag}, data, &s) {
		return false
	}
	n.check(rank, s.Sent, s.Room)
	return true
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
