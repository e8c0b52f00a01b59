package engine

import "github.com/tutti-mpi/tutti/internal/raw"

// pullStep bounds one read of a peer's memory, so that other work gets its turn.
const pullStep = 4 << 20

func (e *Engine) send(r *Request) {
	l := e.link(r.peer)
	r.link = raw.RefTo(l)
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
	if data.size > eagerLimit || !l.affords(data.size, credit) {
		return false
	}
	rec := l.out.reserve(eagerRecord, data.size)
	if rec == nil {
		return false
	}
	l.spent += price(data.size)
	data.Read(l.out.payload(rec), 0, data.size)
	rec.key = k
	e.publish(l, rec)
	return true
}

// write sends the record that the head of the backlog has waiting, if there is room.
func (e *Engine) write(l *link, r *Request) bool {
	credit := e.creditFor(r.mode)
	if r.phase == toSend && r.mode != Synchronous && r.data.size <= eagerLimit && l.affords(r.data.size, credit) {
		if !e.sendEager(l, r.key, &r.data, credit) {
			return false
		}
		l.backlog.remove(&r.chain)
		e.complete(r)
		return true
	}
	rec := l.out.reserve(offerRecord, 0)
	if rec == nil {
		return false
	}
	l.backlog.remove(&r.chain)
	rec.key, rec.sender, rec.receiver = r.key, r.remote, r.id
	next := complete
	switch r.phase {
	case toSend:
		rec.sender, rec.size, rec.addr = r.id, r.data.size, e.offerAddress(r)
		next = offered
		e.offers++
	case toAccept:
		rec.kind, rec.size = acceptRecord, r.wanted
		next = accepted
	case toConfirm:
		rec.kind = takenRecord
	case toRetract:
		rec.kind = retractRecord
	case toRelease:
		rec.kind = retractedRecord
	}
	e.publish(l, rec)
	if r.phase = next; next == complete {
		e.complete(r)
	}
	return true
}

// offerAddress returns where the receiver may read the message for itself, or 0.
// Two cores copying through the ring beat one in the kernel, so that is for a
// sender that may be elsewhere or without a core.
func (e *Engine) offerAddress(r *Request) uintptr {
	if !e.singleCopy || r.data.layout != 0 || r.blocking && !e.node.crowded() {
		return 0
	}
	return r.data.addr
}

// notify queues a record that is about the given send but has no request of its own.
func (e *Engine) notify(l *link, what phase, k key, sender uint32) {
	r := e.newRequest(Standard)
	r.key, r.remote = k, sender
	e.enqueue(l, &l.backlog, r, what)
	e.Free(r)
}

// stream moves more of a matched message and reports whether it could.
func (e *Engine) stream(l *link, r *Request) bool {
	if r.phase == toPull {
		e.pull(l, r)
		return true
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
		r.data.Read(l.out.payload(rec), r.moved, n)
		rec.receiver = r.remote
		e.publish(l, rec)
		r.moved += n
	}
	if r.moved < r.wanted {
		return r.moved > start
	}
	l.streams.remove(&r.chain)
	e.complete(r)
	return true
}

// pull reads more of an offered message from the sender's memory. If the kernel
// refuses, the message comes through the ring after all, as do later ones.
func (e *Engine) pull(l *link, r *Request) {
	n := min(pullStep, r.wanted-r.moved)
	if readProcess(l.station.Ptr().pid, r.data.addr+uintptr(r.moved), r.source+uintptr(r.moved), n) {
		if r.moved += n; r.moved < r.wanted {
			return
		}
		r.phase = toConfirm
	} else {
		l.readable = fails
		r.phase, r.moved = toAccept, 0
	}
	l.streams.remove(&r.chain)
	l.backlog.push(&r.chain)
}
