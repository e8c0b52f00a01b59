package engine

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A ring carries records one way between two ranks, in shared memory:
//
//	| control | record | record | ... | data ........................ |
//
// A record is one cache line, with its ready stamp and a small payload in it.
// Larger payloads go in the data area, so that old payload is never taken for a stamp.

type recordKind uint8

const (
	eagerRecord     recordKind = iota // a whole message
	offerRecord                       // the envelope of a message that waits for its receive
	acceptRecord                      // the receiver asks for an offered message
	chunkRecord                       // a piece of an accepted message
	takenRecord                       // the receiver has all that it wants of an offer
	inviteRecord                      // the receiver is pulling an offer, and would like help
	retractRecord                     // the sender wants to cancel an offer
	retractedRecord                   // the receiver has dropped that offer

	// Only on a wire:
	longRecord     // a whole message that is not inline
	emptyRecord    // returns credits, and shows that the sender lives
	farewellRecord // the sender may exit once this has been heard
	heardRecord
	orderRecord // for a window
)

type record struct {
	stamp   atomic.Uint32 // the record's number, counted from one; written last
	length  uint16        // of the payload
	kind    recordKind
	waiting bool // of an offer; on a wire, that its address and position are a Window
	key     key
	// An eager payload that fits lies over the remaining fields.
	position uint64 // of the payload in the data area
	size     int
	addr     uintptr
	sender   uint32 // request numbers
	receiver uint32
	decision decision // of an offer on a ring, and of the retraction of one that has been cancelled by it
	distant  bool     // see offer
	_        [5]byte
}

const (
	inlineLimit  = cacheLine - int(unsafe.Offsetof(record{}.position))
	chunkLimit   = 32 << 10
	recordsAhead = 8
)

func inline(kind recordKind, length int) bool { return kind != chunkRecord && length <= inlineLimit }

// control is a ring's shared state. The pads keep the often written words away
// from the often read ones, and from the line that is prefetched with them.
type control struct {
	recordsRead atomic.Uint32
	dataRead    atomic.Uint64
	refunded    atomic.Uint64 // credits returned so far
	_           [2*cacheLine - 24]byte
	watched     atomic.Uint32 // the reader polls this ring, so the writer need not knock
	stalled     atomic.Uint32 // the writer wants the doorbell rung when there is room
	_           [2*cacheLine - 8]byte
	claims      atomic.Uint64 // of what the reader is pulling
	_           [2*cacheLine - 8]byte
}

// ringShape is the same for all rings of a node. Both sizes are powers of two.
type ringShape struct{ records, data int }

func (s ringShape) size() int { return int(unsafe.Sizeof(control{})) + s.records*cacheLine + s.data }

// ring is one end's view.
type ring struct {
	control       raw.Ref[control]
	records, data uintptr
	recordMask    uint32
	next          uint32 // records passed so far
	dataMask      uint64
	position      uint64 // data passed so far
}

func (r *ring) attach(addr uintptr, s ringShape) {
	r.control = raw.Ref[control](addr)
	r.records = addr + unsafe.Sizeof(control{})
	r.data = r.records + uintptr(s.records*cacheLine)
	r.recordMask, r.dataMask = uint32(s.records-1), uint64(s.data-1)
}

func (r *ring) current() *record { return raw.Index[record](r.records, int(r.next&r.recordMask)) }

// payload returns where a record's payload is.
func (r *ring) payload(rec *record) uintptr {
	if inline(rec.kind, int(rec.length)) {
		return raw.Addr(&rec.position)
	}
	return r.data + uintptr(rec.position&r.dataMask)
}

// payloadLimit is the most that one record can carry.
func (r *ring) payloadLimit() int { return min(int(r.dataMask+1)/4, chunkLimit) }

func wholeLines(n int) uint64 { return uint64(n+cacheLine-1) &^ (cacheLine - 1) }

// writer keeps the last that it saw of the reader's counts, and looks again
// only when those leave it no room.
type writer struct {
	ring
	recordsRead uint32
	dataRead    uint64
	lastData    uint64 // how much of the data area the last eager message took
	pen         pen
}

func (w *writer) hasRecord() bool { return w.next-w.recordsRead <= w.recordMask }

// reserve returns the next record with room for its payload, or nil if the ring
// is full. The caller fills it in and publishes it.
func (w *writer) reserve(kind recordKind, length int) *record {
	if !w.hasRecord() {
		w.recordsRead = w.control.Ptr().recordsRead.Load()
		if !w.hasRecord() {
			return nil
		}
	}
	rec := w.current()
	if !inline(kind, length) {
		position, ok := w.reserveData(wholeLines(length))
		if !ok {
			return nil
		}
		rec.position = position
	}
	rec.kind, rec.length = kind, uint16(length)
	return rec
}

func (w *writer) reserveData(n uint64) (position uint64, ok bool) {
	size := w.dataMask + 1
	position = w.position
	if position&w.dataMask+n > size { // a payload does not wrap
		position = (position + size) &^ w.dataMask
	}
	if position+n-w.dataRead > size {
		w.dataRead = w.control.Ptr().dataRead.Load()
		if position+n-w.dataRead > size {
			return 0, false
		}
	}
	w.position = position + n
	return position, true
}

// publish shows the reserved record to the reader. It is also a full fence.
func (w *writer) publish(rec *record) {
	w.next++
	rec.stamp.Store(w.next)
}

// expect claims the next record's line, in the hope of an answer to what
// has just come. The reader is polling that line, so an earlier claim would not last.
func (w *writer) expect() {
	if w.hasRecord() {
		claim(raw.Addr(w.current()), 1)
	}
}

// free returns the line of the record that is so many after the next, or 0 if the reader may still need it.
func (w *writer) free(ahead uint32) uintptr {
	if next := w.next + ahead; next-w.recordsRead <= w.recordMask {
		return w.records + uintptr(next&w.recordMask)*cacheLine
	}
	return 0
}

// prepareData takes back the lines for another payload like the last. The reader's
// core fetches beyond the end of what it reads, so this is worth doing again when it answers.
func (w *writer) prepareData() {
	if w.lastData > 0 {
		w.claimData()
	}
}

func (w *writer) claimData() {
	size, at := w.dataMask+1, w.position&w.dataMask
	if n := min(w.lastData, size-at); w.position+n-w.dataRead <= size && w.pen.caches(int(w.lastData)) {
		cpu.Own(w.data+uintptr(at), int(n/cacheLine))
		claim(w.data+uintptr(at), int(n/cacheLine))
	}
}

// reader reports what it has read in batches, to keep the control line at home.
type reader struct {
	ring
	recordsTold uint32
	dataTold    uint64
}

// peek returns the next record, or nil if it has not been published.
func (r *reader) peek() *record {
	if rec := r.current(); rec.stamp.Load() == r.next+1 {
		return rec
	}
	return nil
}

// lookAhead starts to fetch the next batch of records, if the writer has done with it.
func (r *reader) lookAhead() {
	last := r.next + 2*recordsAhead - 1
	if rec := raw.Index[record](r.records, int(last&r.recordMask)); rec.stamp.Load() == last+1 {
		cpu.Fetch(raw.Addr(rec)-(recordsAhead-1)*cacheLine, recordsAhead-1)
	}
}

// pass moves beyond rec and reports whether the writer is due a report. A writer
// with no room is over half a ring ahead of the last one, so it always gets another.
func (r *reader) pass(rec *record) bool {
	r.next++
	if !inline(rec.kind, int(rec.length)) {
		r.position = rec.position + wholeLines(int(rec.length))
	}
	return r.next-r.recordsTold > r.recordMask/4 || r.position-r.dataTold > r.dataMask/8
}

// report gives the space back, and returns whether the writer is waiting for it.
func (r *reader) report() bool {
	c := r.control.Ptr()
	r.recordsTold, r.dataTold = r.next, r.position
	c.dataRead.Store(r.position)
	c.recordsRead.Store(r.next)
	return c.stalled.Load() != 0
}
