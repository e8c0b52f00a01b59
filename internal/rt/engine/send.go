package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

func (e *Engine) send(r *Request) {
	l := e.link(r.peer)
	r.link = raw.RefTo(l)
	if e.ledger != 0 {
		e.noteSend(l, r.key, r.data.size)
	}
	if r.mode != Synchronous && l.backlog.head == 0 && e.sendEager(l, r.key, &r.data, e.creditFor(r.mode)) {
		e.complete(r)
		return
	}
	e.enqueue(l, &l.backlog, r, toSend)
}

func (e *Engine) creditFor(mode Mode) int {
	if mode == planned {
		return min(e.credit, collectiveCredit)
	}
	return e.credit
}

// sendEager sends a whole message if its size, the credits and the ring allow.
func (e *Engine) sendEager(l *link, k key, data *Data, credit int) bool {
	w, size := &l.out, data.size
	if size <= inlineLimit && data.layout == 0 && l.takesTiny(credit) {
		e.sendTiny(l, k, data.addr, size)
		return true
	}
	if l.wire != 0 {
		return e.sendFrame(l, k, data, credit)
	}
	if size > eagerLimit || !l.affords(size, credit) {
		return false
	}
	rec := w.reserve(eagerRecord, size)
	if rec == nil {
		return false
	}
	l.spent += price(size)
	e.pack(&w.pen, w.payload(rec), data, 0, size)
	rec.key = k
	e.publish(l, rec)
	if size > inlineLimit {
		w.lastData = wholeLines(size)
		w.prepareData()
	}
	return true
}

// takesTiny reports whether the link is known to have a record and credits to spare.
func (l *link) takesTiny(credit int) bool {
	return l.out.hasRecord() && l.spent+leastPrice-l.refunded <= uint64(credit)
}

// sendTiny sends a payload that fits in its record.
func (e *Engine) sendTiny(l *link, k key, addr uintptr, size int) {
	rec := l.out.current()
	rec.kind, rec.length, rec.key = eagerRecord, uint16(size), k
	l.spent, l.out.lastData = l.spent+leastPrice, 0
	if to := raw.Addr(&rec.position); size == 8 {
		*raw.At[uint64](to) = *raw.At[uint64](addr)
	} else {
		raw.Copy(to, addr, size)
	}
	e.publish(l, rec)
}

// write sends the record that the head of the backlog has waiting, if there is room.
func (e *Engine) write(l *link, r *Request) bool {
	credit, limit := e.creditFor(r.mode), eagerLimit
	if l.wire != 0 {
		limit = wireEagerLimit
	}
	if r.phase == toSend && r.mode != Synchronous && r.data.size <= limit && l.affords(r.data.size, credit) {
		if !e.sendEager(l, r.key, &r.data, credit) {
			return false
		}
		l.backlog.remove(&r.chain)
		if e.ledger != 0 {
			e.noteReason(l, r, counters.LateReceiver, 0)
		}
		e.complete(r)
		return true
	}
	rec := e.reserveControl(l)
	if rec == nil {
		return false
	}
	l.backlog.remove(&r.chain)
	rec.key, rec.sender, rec.receiver = r.key, r.remote, r.id
	rec.decision = r.decision
	next := complete
	switch r.phase {
	case toSend:
		e.offer(l, rec, r)
		next = offered
		e.offers++
	case toAccept:
		rec.kind, rec.size = acceptRecord, r.wanted
		next = accepted
	case toConfirm:
		rec.kind = takenRecord
		if e.ledger != 0 { // the sender cannot see when the transfer began
			rec.size = int(e.Counters().Now() - r.reason.At)
		}
		e.incoming--
	case toRetract:
		rec.kind, r.decision = retractRecord, 0
	case toRelease:
		rec.kind, r.decision = retractedRecord, 0
	}
	if l.wire != 0 {
		e.post(l)
	} else {
		e.publish(l, rec)
	}
	r.phase = next
	if next == complete {
		e.complete(r)
	}
	return true
}

// reserveControl returns a record without a payload, or nil if there is no room.
func (e *Engine) reserveControl(l *link) *record {
	if l.wire == 0 {
		return l.out.reserve(offerRecord, 0)
	}
	if l.wire.Ptr().out.len() >= spoolLimit {
		return nil
	}
	return e.frame(l, offerRecord, 0)
}

// offer is what a receiver learns of a message that waits for it.
type offer struct {
	size     int
	addr     uintptr // where it may be pulled from, or 0; from a wire, where its Window is kept
	sender   uint32  // the request
	decision decision
	offered  bool // false in a message that came whole
	hints    uint8
}

// The hints of an offer.
const (
	senderWaits = 1 << iota // for it, or is about to
	senderPrefersRing
)

func (e *Engine) offer(l *link, rec *record, r *Request) {
	r.retracting = false
	if w := l.wire.Ptr(); w != nil {
		rec.sender, rec.size, r.source, w.left = r.id, r.data.size, 0, false
		if w.state == onFabric {
			e.fabricExpose(rec, r)
		}
		return
	}
	rec.sender, rec.size, rec.addr, rec.waiting = r.id, r.data.size, 0, r.blocking
	if !r.blocking && r.parent == 0 { // it may be cancelled
		r.decision = e.newDecision()
		rec.decision = r.decision
	}
	if e.singleCopy && r.data.layout == 0 {
		rec.addr = r.data.addr
	}
	// After a pull from afar, the program would pay for taking its buffer's lines back. Only the ring has trials.
	p := &l.out.pen
	p.written += min(r.data.size, exchangedLeast)
	rec.distant = p.around || p.due()
}

func (rec *record) offer() offer {
	o := offer{size: rec.size, addr: rec.addr, sender: rec.sender, decision: rec.decision, offered: true}
	if rec.waiting {
		o.hints = senderWaits
	}
	if rec.distant {
		o.hints |= senderPrefersRing
	}
	return o
}

// notify queues a record that is about the given send but has no request of its own.
func (e *Engine) notify(l *link, what phase, k key, sender uint32, d decision) {
	r := e.newRequest(Standard)
	if d != 0 { // the send is over, so no finalize need wait for this
		r.mode = Receive
	}
	r.key, r.remote, r.decision, r.Owner = k, sender, d, 0
	e.enqueue(l, &l.backlog, r, what)
	e.Free(r)
}

// stream moves more of a matched message and reports whether it could.
func (e *Engine) stream(l *link, r *Request) bool {
	if r.phase == toPull {
		return e.pull(l, r)
	}
	// Several chunks to a message let the receiver copy out while this side copies in.
	chunk := min(max(int(wholeLines(r.wanted/8)), 4<<10), l.out.payloadLimit())
	start := r.moved
	for r.moved < r.wanted && r.moved-start < 4*chunk {
		n := min(chunk, r.wanted-r.moved)
		rec := l.out.reserve(chunkRecord, n)
		if rec == nil {
			break
		}
		e.pack(&l.out.pen, l.out.payload(rec), &r.data, r.moved, n)
		rec.receiver = r.remote
		e.publish(l, rec)
		r.moved += n
	}
	if r.moved < r.wanted {
		return r.moved > start
	}
	l.streams.remove(&r.chain)
	e.expectAnother(&l.out, r.wanted)
	e.complete(r)
	return true
}
