package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A link to another node has a wire in place of rings: a stream of frames each way.
// A frame is a record, whose stamp returns credits, and then any payload that is not inline.
const (
	headerSize = int(unsafe.Sizeof(record{}))
	// wireEagerLimit is higher than a ring's, since an offer costs a trip over the network.
	wireEagerLimit = 64 << 10
	// A chunk that is sent straight from its buffer keeps other frames waiting for this much at most.
	wireChunk   = 1 << 20
	packedChunk = 64 << 10
	// spoolLimit is how much may wait for the network before further frames wait in their requests.
	spoolLimit = 128 << 10

	// A send is held back, to share a packet with those that follow, only if two others have gone on
	// its wire since the last poll, and the rank is still sending. The next poll sends what is held.
	burstGap   = 5e3 // nanoseconds
	burstLimit = 32 << 10
)

type wireState uint8

const (
	unconnected wireState = iota
	onSocket
	onFabric
	gone // what is sent is dropped
)

type wire struct {
	chain  // among the errands
	link   raw.Ref[link]
	peer   int32
	fd     int32
	state  wireState
	guest  bool
	done   bool // the guest has finalized
	errand bool
	asked  bool    // for a connection
	fault  uintptr // why it has gone: an errno, closed or garbled

	out spool
	// The chunk that goes out from the buffer of the link's first stream, after so much of out:
	body, before int
	full         bool // the socket has no room
	watched      bool // for room
	burst        int  // writes since the poll numbered epoch
	epoch        uint32
	told         uint64 // of the link's owed credits

	stash   spool // the start of a frame
	sink    raw.Ref[Request]
	sinking int // bytes of a chunk that are still to come
	awaited int // accepted messages that are not complete

	quiet    int  // ticks since anything came
	farewell int  // farewells that the peer has not answered
	left     bool // the peer has said its own, and may exit: no message has passed since
}

// The faults that are no errno.
const (
	closed = 1<<16 + iota
	garbled
)

func (e *Engine) newWire(l *link, peer int) {
	w := raw.At[wire](e.memory.fresh(int(wholeLines(int(unsafe.Sizeof(wire{}))))))
	w.link, w.peer = raw.RefTo(l), int32(peer)
	// The rings look full, which keeps the shortcuts off, and nobody reads their flags.
	l.wire, l.out.next = raw.RefTo(w), 1
	l.in.control, l.out.control = e.net.unread, e.net.unread
	e.net.wires.push(&e.memory, w)
}

// frame adds a frame with room for so many bytes after its record.
func (e *Engine) frame(l *link, kind recordKind, room int) *record {
	w := l.wire.Ptr()
	addr := w.out.extend(&e.memory, headerSize+room)
	*raw.At[[headerSize]byte](addr) = [headerSize]byte{}
	credits := uint32(min(l.owed-w.told, 1<<31))
	w.told += uint64(credits)
	*raw.At[uint32](addr) = credits
	rec := raw.At[record](addr)
	rec.kind = kind
	if e.noting.page != 0 && kind.counted() && w.state != gone && !w.guest {
		e.noting.page.Ptr().Sent++
	}
	return rec
}

// signal sends a frame that is all in its kind.
func (e *Engine) signal(l *link, kind recordKind) {
	e.frame(l, kind, 0)
	e.post(l)
}

// repay returns credits that have waited too long for a frame to go with.
func (e *Engine) repay(l *link) {
	if l.owed-l.wire.Ptr().told > uint64(e.creditFor(planned)/4) {
		e.signal(l, emptyRecord)
	}
}

// sendFrame is sendEager for a wire.
func (e *Engine) sendFrame(l *link, k key, data *Data, credit int) bool {
	w, size := l.wire.Ptr(), data.size
	if size > wireEagerLimit || !l.affords(size, credit) || w.out.len() >= spoolLimit {
		return false
	}
	l.spent, w.left = l.spent+price(size), false
	if size <= inlineLimit {
		rec := e.frame(l, eagerRecord, 0)
		rec.key, rec.length = k, uint16(size)
		data.Read(raw.Addr(&rec.position), 0, size)
		e.post(l)
		return true
	}
	rec := e.frame(l, longRecord, 0)
	rec.key, rec.size = k, size
	sent := 0
	if size > eagerLimit && data.layout == 0 && w.body == 0 {
		n := e.emit(w, w.out.len(), data.addr, size)
		sent = max(n-w.out.len(), 0)
		w.out.drop(&e.memory, n-sent)
	}
	if sent < size {
		data.Read(w.out.extend(&e.memory, size-sent), sent, size-sent)
		e.post(l)
	}
	return true
}

// post sends the frames that have been added, or leaves them to a poll. It completes no request.
func (e *Engine) post(l *link) {
	w := l.wire.Ptr()
	if w.epoch != e.net.polls {
		w.epoch, w.burst = e.net.polls, 0
	}
	hold := l.busy || w.burst >= 2 && nanotime()-e.net.wroteAt < burstGap
	if w.body == 0 && (!hold || w.out.len() >= burstLimit) {
		w.out.drop(&e.memory, e.emit(w, w.out.len(), 0, 0))
		w.burst++
		if w.burst >= 2 {
			e.net.wroteAt = nanotime()
		}
	}
	if w.out.len() > 0 {
		e.markBusy(l)
		e.net.arm()
	}
}

// transmit sends what it can of the frames, and of a chunk of the first stream.
func (e *Engine) transmit(l *link) bool {
	w, r := l.wire.Ptr(), first[Request](&l.streams)
	moved := false
	if r != nil && w.body == 0 && w.out.len() < spoolLimit {
		e.startChunk(l, r)
		moved = true
	}
	if w.body > 0 {
		n := e.emit(w, w.before, r.data.addr+uintptr(r.moved), w.body)
		frames := min(n, w.before)
		w.out.drop(&e.memory, frames)
		w.before, w.body, r.moved = w.before-frames, w.body-(n-frames), r.moved+n-frames
		moved = moved || n > 0
	}
	if w.body == 0 && w.out.len() > 0 {
		n := e.emit(w, w.out.len(), 0, 0)
		w.out.drop(&e.memory, n)
		moved = moved || n > 0
	}
	if r != nil && r.moved == r.wanted {
		l.streams.remove(&r.chain)
		e.complete(r)
	}
	return moved
}

func (e *Engine) startChunk(l *link, r *Request) {
	w, left := l.wire.Ptr(), r.wanted-r.moved
	if r.data.layout == 0 && left > eagerLimit {
		rec := e.frame(l, chunkRecord, 0)
		rec.receiver, rec.size = r.remote, min(left, wireChunk)
		w.body, w.before = rec.size, w.out.len()
		return
	}
	n := min(left, packedChunk)
	rec := e.frame(l, chunkRecord, n)
	rec.receiver, rec.size = r.remote, n
	r.data.Read(raw.Addr(rec)+uintptr(headerSize), r.moved, n)
	r.moved += n
}

// emit offers the network the first bytes of out and then those at addr, and returns how many it took.
func (e *Engine) emit(w *wire, frames int, addr uintptr, n int) int {
	parts := [2]segment{{w.out.front(), frames}, {addr, n}}
	switch w.state {
	case onSocket:
		return e.writeSocket(w, &parts)
	case onFabric:
		return e.fabricSend(w, &parts)
	case gone:
		return frames + n
	}
	if !w.asked {
		w.asked = true
		e.sendOnErrand(w)
	}
	return 0
}

// segment is the kernel's iovec.
type segment struct {
	addr uintptr
	size int
}
