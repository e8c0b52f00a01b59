package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

const windowSize = int(unsafe.Sizeof(Window{}))

// absorb handles the next n bytes that a wire has brought, wherever they start and end.
func (e *Engine) absorb(l *link, addr uintptr, n int) {
	w := l.wire.Ptr()
	for w.quiet = 0; n > 0 && w.state != gone; {
		var used int
		if r := w.sink.Ptr(); r != nil {
			used = min(n, w.sinking)
			r.data.write(addr, r.moved, used)
			e.sunk(w, used)
		} else if used = frameSize(addr, n); w.stash.len() == 0 && used <= n {
			e.takeFrame(l, raw.At[record](addr))
		} else {
			used = min(n, frameSize(w.stash.front(), w.stash.len())-w.stash.len())
			raw.Copy(w.stash.extend(&e.memory, used), addr, used)
			if have := w.stash.len(); have == frameSize(w.stash.front(), have) {
				e.takeFrame(l, raw.At[record](w.stash.front()))
				w.stash.drop(&e.memory, have)
			}
		}
		addr, n = addr+uintptr(used), n-used
		// A collective that can go on may be about to post the receive for the next frame.
		e.settle()
	}
	e.repay(l)
}

// frameSize returns how many bytes a frame needs in one place, as far as its first n tell.
func frameSize(addr uintptr, n int) int {
	if rec := raw.At[record](addr); n >= headerSize && (rec.kind == longRecord || rec.kind == orderRecord) && uint(rec.size) <= wireEagerLimit {
		return headerSize + rec.size
	}
	return headerSize
}

// sunk notes that n more bytes of a chunk are in their buffer.
func (e *Engine) sunk(w *wire, n int) {
	r := w.sink.Ptr()
	w.sinking -= n
	if w.sinking == 0 {
		w.sink = 0
	}
	r.moved += n
	if r.moved == r.wanted {
		w.awaited--
		e.incoming--
		e.complete(r)
	}
}

func (e *Engine) takeFrame(l *link, rec *record) {
	w := l.wire.Ptr()
	l.refunded += uint64(*raw.At[uint32](raw.Addr(rec)))
	if l.refunded > l.spent || !e.sound(l, rec) {
		l.refunded = l.spent
		e.lose(w, garbled)
		return
	}
	if e.noting.page != 0 && rec.kind.counted() && !w.guest {
		e.noting.page.Ptr().Received++
	}
	switch rec.kind {
	case eagerRecord:
		w.left = false
		e.arrive(l, rec.key, int(rec.length), raw.Addr(&rec.position))
	case longRecord:
		w.left = false
		e.arrive(l, rec.key, rec.size, raw.Addr(rec)+uintptr(headerSize))
	case offerRecord:
		o := offer{size: rec.size, sender: rec.sender, offered: true}
		w.left = false
		if rec.waiting {
			o.addr = e.memory.alloc(windowSize)
			*raw.At[Window](o.addr) = Window{Addr: uint64(rec.addr), Key: rec.position}
		}
		e.arriveOffer(l, rec.key, o)
	case orderRecord:
		e.obey(l, rec)
	case chunkRecord:
		w.sink, w.sinking = raw.RefTo(e.requests.at(rec.receiver)), rec.size
	case acceptRecord, takenRecord, retractedRecord:
		if r := e.requests.at(rec.sender); r.source != 0 {
			e.fabricWithdraw(r)
		}
		e.handle(l, rec)
	case retractRecord:
		e.handle(l, rec)
	case farewellRecord:
		w.left, w.done = true, true
		e.signal(l, heardRecord)
		e.announce()
	case heardRecord:
		w.farewell--
		e.announce()
	}
}

// sound reports whether acting on a frame stays within the buffers that were meant for its sender.
func (e *Engine) sound(l *link, rec *record) bool {
	valid := rec.key.source >= 0 && rec.key.tag != AnyTag
	if rec.kind != eagerRecord && rec.kind != orderRecord && rec.decision != 0 {
		return false
	}
	switch rec.kind {
	case eagerRecord:
		return valid && int(rec.length) <= inlineLimit
	case longRecord, orderRecord:
		return valid && uint(rec.size) <= wireEagerLimit
	case offerRecord, retractRecord:
		return valid && rec.size >= 0
	case chunkRecord:
		r := e.named(l, rec.receiver, accepted)
		return r != nil && rec.size > 0 && rec.size <= r.wanted-r.moved
	case acceptRecord:
		r := e.named(l, rec.sender, offered)
		return r != nil && rec.size > 0 && rec.size <= r.data.size
	case takenRecord, retractedRecord:
		return e.named(l, rec.sender, offered) != nil
	}
	return rec.kind == emptyRecord || rec.kind == farewellRecord || rec.kind == heardRecord
}

// named returns the request with the given number, if it is in that phase on the link.
func (e *Engine) named(l *link, id uint32, p phase) *Request {
	if id < e.requests.made {
		if r := e.requests.at(id); r.phase == p && r.link.Ptr() == l {
			return r
		}
	}
	return nil
}

// matchRemote is the end of matchOffer for a wire.
func (e *Engine) matchRemote(l *link, r *Request) {
	w := l.wire.Ptr()
	r.link = raw.RefTo(l)
	read := r.wanted > 0 && r.source != 0 && r.data.layout == 0 && w.state == onFabric && e.fabricRead(w, r)
	e.forgetWindow(r.source)
	switch {
	case read:
		r.phase = fetching
	case r.wanted == 0:
		e.enqueue(l, &l.backlog, r, toConfirm)
	default:
		w.awaited++
		e.enqueue(l, &l.backlog, r, toAccept)
	}
}

// forgetWindow frees what an offer from a wire has for an address, if anything.
func (e *Engine) forgetWindow(addr uintptr) {
	if addr != 0 {
		e.memory.free(addr, windowSize)
	}
}
