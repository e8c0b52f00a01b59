package engine

import "github.com/tutti-mpi/tutti/internal/raw"

func (e *Engine) receive(r *Request) {
	if m := e.early.find(&e.memory, r.key); m != nil {
		e.early.remove(m)
		e.claim(r, m)
		return
	}
	r.phase = posted
	e.posted.add(&e.memory, r)
}

// claim gives r a message that came early.
func (e *Engine) claim(r *Request, m *message) {
	if m.offered {
		e.matchOffer(m.link.Ptr(), r, m.key, m.size, m.addr, m.sender)
	} else {
		e.deliver(m.link.Ptr(), r, m.key, m.size, m.addr)
		if m.size > 0 {
			e.memory.free(m.addr, m.size)
		}
	}
	e.memory.free(raw.Addr(m), messageSize)
}

func (r *Request) matched(k key, size int) {
	s := &r.Status
	s.Source, s.Tag, s.Bytes, s.Sent, s.Room = k.source, k.tag, min(size, r.data.size), size, r.data.size
	s.Cancelled, s.Mismatch = false, size > r.data.size
}

// deliver completes r with a whole message.
func (e *Engine) deliver(l *link, r *Request, k key, size int, payload uintptr) {
	r.matched(k, size)
	r.data.write(payload, 0, r.Status.Bytes)
	l.refund(size)
	e.complete(r)
}

// matchOffer starts to move an offered message into r.
func (e *Engine) matchOffer(l *link, r *Request, k key, size int, addr uintptr, sender uint32) {
	r.matched(k, size)
	r.remote, r.source, r.moved, r.wanted = sender, addr, 0, r.Status.Bytes
	switch {
	case r.wanted == 0:
		e.enqueue(l, &l.backlog, r, toConfirm)
	case addr != 0 && r.data.layout == 0 && e.shouldPull(l):
		e.enqueue(l, &l.streams, r, toPull)
	default:
		e.enqueue(l, &l.backlog, r, toAccept)
	}
}

func (e *Engine) shouldPull(l *link) bool {
	s := l.station.Ptr()
	if !e.singleCopy || s.attentive.Load() != 0 && s.asleep.Load() == 0 && !e.node.crowded() {
		return false
	}
	if l.readable == untried {
		l.readable = fails
		token := e.memory.alloc(8)
		if readProcess(s.pid, token, s.tokenAddr, 8) && *raw.At[uint64](token) == s.token {
			l.readable = works
		}
		e.memory.free(token, 8)
	}
	return l.readable == works
}

// drain handles a bounded number of the link's records, and stops early once until is done.
func (e *Engine) drain(l *link, until *Request) {
	l.used = true
	for range l.in.recordMask + 1 {
		rec := l.in.peek()
		if rec == nil {
			return
		}
		e.handle(l, rec)
		if l.in.pass(rec) && l.in.report() {
			e.node.ring(l.station.Ptr())
		}
		// A collective that can go on may be about to post the receive for the next record.
		if e.settle(); until != nil && until.Done() {
			return
		}
	}
}

func (e *Engine) handle(l *link, rec *record) {
	switch rec.kind {
	case eagerRecord:
		if r := e.posted.take(rec.key); r != nil {
			e.deliver(l, r, rec.key, int(rec.length), l.in.payload(rec))
		} else {
			e.keep(l, rec)
		}
	case offerRecord:
		if r := e.posted.take(rec.key); r != nil {
			e.matchOffer(l, r, rec.key, rec.size, rec.addr, rec.sender)
		} else {
			e.keep(l, rec)
		}
	case chunkRecord:
		r := e.requests.at(rec.receiver)
		r.data.write(l.in.payload(rec), r.moved, int(rec.length))
		if r.moved += int(rec.length); r.moved == r.wanted {
			e.complete(r)
		}
	case acceptRecord:
		e.offers--
		r := e.requests.at(rec.sender)
		r.remote, r.moved, r.wanted = rec.receiver, 0, rec.size
		e.enqueue(l, &l.streams, r, toPush)
	case takenRecord, retractedRecord:
		e.offers--
		r := e.requests.at(rec.sender)
		r.Status.Cancelled = rec.kind == retractedRecord
		e.complete(r)
	case retractRecord:
		e.retract(l, rec.key, rec.sender)
	}
}

// keep stores a message that no receive wants yet.
func (e *Engine) keep(l *link, rec *record) {
	m := raw.At[message](e.memory.alloc(messageSize))
	m.key, m.link, m.offered = rec.key, raw.RefTo(l), rec.kind == offerRecord
	if m.offered {
		m.size, m.addr, m.sender = rec.size, rec.addr, rec.sender
	} else if m.size = int(rec.length); m.size > 0 {
		m.addr = e.memory.alloc(m.size)
		raw.Copy(m.addr, l.in.payload(rec), m.size)
	}
	e.early.add(&e.memory, m)
	e.announce()
}

// retract drops an offer if it is still unmatched. If not, the sender gets the usual answer.
func (e *Engine) retract(l *link, k key, sender uint32) {
	for m := e.early.find(&e.memory, k); m != nil; m = indexedAs(m.indexes[0].next, 0) {
		if m.offered && m.sender == sender {
			e.early.remove(m)
			e.memory.free(raw.Addr(m), messageSize)
			e.notify(l, toRelease, k, sender)
			return
		}
	}
}
