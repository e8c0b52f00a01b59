package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

const (
	trainLength     = 6 // receives in a row from one peer
	standBackPauses = 12
)

func (e *Engine) receive(r *Request) {
	if m := e.findUncancelled(r.key, true); m != nil {
		e.early.remove(m)
		e.claim(r, m)
		return
	}
	r.phase = posted
	e.posted.add(r)
}

// claim gives r a message that came early.
func (e *Engine) claim(r *Request, m *message) {
	if m.offered {
		e.matchOffer(m.link.Ptr(), r, m.key, m.offer)
	} else {
		e.deliver(m.link.Ptr(), r, m.key, m.size, m.addr)
	}
	e.discard(m)
}

// discard frees an early message that has been matched.
func (e *Engine) discard(m *message) {
	if !m.offered && m.size > 0 {
		e.memory.free(m.addr, m.size)
		if e.ledger != 0 {
			e.Counters().AddUnexpected(-m.size)
		}
	}
	if !m.offered && m.link.Ptr().wire != 0 {
		e.repay(m.link.Ptr())
	}
	e.memory.free(raw.Addr(m), messageSize)
	e.trimMessages()
}

// match records that a message of the given size has met a buffer.
func (s *Status) match(k key, size int, d *Data) {
	room := d.size
	s.Source, s.Tag, s.Bytes, s.Sent, s.Room = k.source, k.tag, min(size, room), size, room
	s.Cancelled, s.Mismatch = false, size > room || d.ragged(size)
}

// deliver completes r with a whole message.
func (e *Engine) deliver(l *link, r *Request, k key, size int, payload uintptr) {
	r.Status.match(k, size, &r.data)
	if e.ledger != 0 {
		e.noteMatch(l, k, r)
	}
	if r.Status.Bytes == 8 && r.data.layout == 0 {
		*raw.At[uint64](r.data.addr) = *raw.At[uint64](payload)
	} else {
		r.data.write(payload, 0, r.Status.Bytes)
	}
	l.refund(size)
	e.complete(r)
}

// matchOffer starts to move an offered message into r.
func (e *Engine) matchOffer(l *link, r *Request, k key, o offer) {
	r.Status.match(k, o.size, &r.data)
	if e.ledger != 0 {
		e.noteMatch(l, k, r)
	}
	e.incoming++
	r.remote, r.source, r.moved, r.wanted = o.sender, o.addr, 0, r.Status.Bytes
	switch {
	case l.wire != 0:
		e.matchRemote(l, r)
	case r.wanted == 0:
		e.enqueue(l, &l.backlog, r, toConfirm)
	case o.addr != 0 && r.data.layout == 0 && e.shouldPull(l, r, o):
		e.enqueue(l, &l.streams, r, toPull)
	default:
		e.enqueue(l, &l.backlog, r, toAccept)
	}
}

// shouldPull chooses r's route. The ring needs the sender to be there, with a core of its own.
func (e *Engine) shouldPull(l *link, r *Request, o offer) bool {
	s := l.station.Ptr()
	if o.hints&senderWaits == 0 && s.attentive.Load() == 0 || s.asleep.Load() != 0 || e.node.crowded() {
		return e.reachable(l)
	}
	if o.hints&senderPrefersRing != 0 {
		return false
	}
	if r.wanted < sharedLeast { // where both are sending, neither core is spare for the ring's second copy
		return e.offers > 0 && r.wanted >= exchangedLeast && e.reachable(l)
	}
	return e.reachable(l) && l.race.start(r)
}

// drain handles a bounded number of the link's records, and stops early once until is done.
func (e *Engine) drain(l *link, until *Request) {
	l.used = true
	for i := range l.in.recordMask + 1 {
		rec := l.in.peek()
		if rec == nil {
			e.standBack(l)
			return
		}
		if i > 0 && l.in.next%recordsAhead == 0 {
			l.in.lookAhead()
		}
		if rec.kind != eagerRecord {
			e.handle(l, rec)
		} else if r := e.posted.take(&e.memory, rec.key); r != nil {
			e.deliver(l, r, rec.key, int(rec.length), l.in.payload(rec))
		} else {
			e.keep(l, rec.key, int(rec.length), l.in.payload(rec))
		}
		if l.in.pass(rec) {
			e.report(l)
		}
		// A collective that can go on may be about to post the receive for the next record.
		e.settle()
		if until != nil && until.Done() {
			return
		}
	}
}

// standBack lets a writer get ahead of a reader that has caught up with it and awaits
// a train of messages. Polling the line that is being written would stall every one.
func (e *Engine) standBack(l *link) {
	r := first[Request](&e.posted.recent)
	for range trainLength {
		if r == nil || r.peer < 0 || e.peers.at(int(r.peer)) != l {
			return
		}
		r = raw.At[Request](uintptr(r.next))
	}
	for range standBackPauses {
		cpu.Pause()
	}
}

// report tells the writer what room it has again.
func (e *Engine) report(l *link) {
	if l.in.report() {
		e.node.ring(l.station.Ptr())
	}
}

// handle deals with any record but an eager one.
func (e *Engine) handle(l *link, rec *record) {
	switch rec.kind {
	case offerRecord:
		e.arriveOffer(l, rec.key, rec.offer())
	case chunkRecord:
		r := e.requests.at(rec.receiver)
		r.data.write(l.in.payload(rec), r.moved, int(rec.length))
		r.moved += int(rec.length)
		if r.moved == r.wanted {
			l.race.finish(r)
			e.incoming--
			e.complete(r)
		}
	case acceptRecord:
		r := e.requests.at(rec.sender)
		e.answered(r, false)
		r.remote, r.moved, r.wanted = rec.receiver, 0, rec.size
		if e.ledger != 0 {
			e.noteReason(l, r, counters.LateReceiver, 0)
		}
		e.enqueue(l, &l.streams, r, toPush)
	case takenRecord, retractedRecord:
		if rec.decision != 0 { // its send was completed when it was cancelled
			e.reuseDecision(rec.decision)
			return
		}
		r := e.requests.at(rec.sender)
		e.answered(r, rec.kind == retractedRecord)
		r.Status.Cancelled = rec.kind == retractedRecord
		if e.ledger != 0 && !r.Status.Cancelled {
			e.noteReason(l, r, counters.LateReceiver, int64(rec.size))
		}
		e.complete(r)
	case inviteRecord:
		e.invited(l, rec)
	case retractRecord:
		e.retract(l, rec.key, rec.sender, rec.decision)
	}
}

// arrive handles a whole message. In drain it is spelled out, for speed.
func (e *Engine) arrive(l *link, k key, size int, payload uintptr) {
	if r := e.posted.take(&e.memory, k); r != nil {
		e.deliver(l, r, k, size, payload)
	} else {
		e.keep(l, k, size, payload)
	}
}

func (e *Engine) arriveOffer(l *link, k key, o offer) {
	if o.decision != 0 && e.posted.wants(&e.memory, k) && !o.decision.flip(e.sendersWord(l, o.decision)) {
		return // it has been cancelled
	}
	if r := e.posted.take(&e.memory, k); r != nil {
		e.matchOffer(l, r, k, o)
	} else {
		e.newMessage(l, k).offer = o
	}
}

// keep stores a whole message that no receive wants yet.
func (e *Engine) keep(l *link, k key, size int, payload uintptr) {
	m := e.newMessage(l, k)
	m.size, m.offered = size, false
	if size > 0 {
		m.addr = e.memory.alloc(size)
		raw.Copy(m.addr, payload, size)
		if e.ledger != 0 {
			e.Counters().AddUnexpected(size)
		}
	}
}

// newMessage adds to the early queue, for the caller to fill in.
func (e *Engine) newMessage(l *link, k key) *message {
	m := raw.At[message](e.memory.alloc(messageSize))
	m.key, m.link = k, raw.RefTo(l)
	e.early.add(&e.memory, m)
	if e.ledger != 0 {
		e.noteEarly(l, k)
	}
	e.announce()
	return m
}
