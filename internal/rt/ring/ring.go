// Package ring is the link between two ranks of a node: a ring in shared memory each way, with one writer and one reader.
//
//	| control | slot | slot | ... | data ........................ |
//
// A slot is a packet's header. The writer stores the packet's sequence number in it last, and the reader polls
// for that number, so a small message costs one cache miss. Longer payloads go in the data area, so that old
// payload is never taken for a sequence number. Both ends work out a payload's place from the lengths so far.
package ring

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/layout"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// EagerLimit is the longest eager message that every ring takes. The smallest holds four.
const EagerLimit = 8 << 10

// control is a ring's shared state. The pads keep the often written words away
// from the often read ones, and from the line that is prefetched with them.
type control struct {
	slotsRead atomic.Uint32
	dataRead  atomic.Uint64
	credits   atomic.Uint64 // that the reader has returned so far
	_         [2*cpu.CacheLine - 24]byte
	polled    atomic.Uint32 // the reader polls this ring, so the writer need not set its pending bit
	wantsRoom atomic.Uint32 // the writer wants to be woken when there is room
	_         [2*cpu.CacheLine - 8]byte
	cma       atomic.Uint64 // belongs to package cma
	_         [2*cpu.CacheLine - 8]byte
}

var _ [layout.RingControlSize]byte = [unsafe.Sizeof(control{})]byte{}

// end is what the writer and the reader each know of a ring.
type end struct {
	control     raw.Ref[control]
	slots, data uintptr
	slotMask    uint32
	next        uint32 // slots passed so far
	dataMask    uint64
	position    uint64 // bytes of the data area passed so far
}

func (e *end) attach(addr uintptr, shape layout.Ring) {
	e.control = raw.Ref[control](addr)
	e.slots = addr + layout.RingControlSize
	e.data = e.slots + uintptr(shape.Slots*cpu.CacheLine)
	e.slotMask = uint32(shape.Slots - 1)
	e.dataMask = uint64(shape.Data - 1)
}

func (e *end) slot() *packet.Header { return raw.Index[packet.Header](e.slots, int(e.next&e.slotMask)) }

func (e *end) dataSize() uint64 { return e.dataMask + 1 }

func (e *end) address(position uint64) uintptr { return e.data + uintptr(position&e.dataMask) }

// place returns the positions at which the next payload starts and ends. A payload does not wrap.
func (e *end) place(length int) (start, end uint64) {
	size := uint64(cpu.WholeLines(length))
	start = e.position
	if start&e.dataMask+size > e.dataSize() {
		start = (start + e.dataSize()) &^ e.dataMask
	}
	return start, start + size
}

// writer keeps the last that it saw of the reader's counts, and looks again only when those leave it no room.
type writer struct {
	end
	slotsRead uint32
	dataRead  uint64
	Distance
}

func (w *writer) hasSlot() bool { return w.next-w.slotsRead <= w.slotMask }

// reserve returns the next slot and where its payload goes, or nil if the ring is full.
//
//tutti:inline
func (w *writer) reserve(kind packet.Kind, length int) (*packet.Header, uintptr) {
	if !w.hasSlot() {
		w.slotsRead = w.control.Ptr().slotsRead.Load()
		if !w.hasSlot() {
			return nil, 0
		}
	}
	h := w.slot()
	payload := h.InlinePayload()
	if !packet.Inline(kind, length) {
		start, end := w.place(length)
		if !w.hasDataUpTo(end) {
			return nil, 0
		}
		w.position = end
		payload = w.address(start)
	}
	h.Set(kind, length)
	return h, payload
}

//tutti:inline
func (w *writer) hasDataUpTo(position uint64) bool {
	if position-w.dataRead > w.dataSize() {
		w.loadDataRead()
	}
	return position-w.dataRead <= w.dataSize()
}

// publish shows the reserved slot to the reader. It is also a full fence.
func (w *writer) publish(h *packet.Header) {
	w.next++
	atomic.StoreUint32(&h.LinkWord, w.next)
}

// reader reports what it has read in batches, so that the control line mostly stays in its cache.
type reader struct {
	end
	slotsReported uint32
	dataReported  uint64
}

// peek returns the next packet, or nil if it has not been published.
func (r *reader) peek() *packet.Header {
	if h := r.slot(); atomic.LoadUint32(&h.LinkWord) == r.next+1 {
		return h
	}
	return nil
}

// reportDue reports whether the writer should be told of free space. A writer with
// no room is over half a ring ahead of the last report, so it always gets another.
func (r *reader) reportDue() bool {
	return r.next-r.slotsReported > r.slotMask/4 || r.position-r.dataReported > r.dataMask/8
}

// report gives the space back, and returns whether the writer is waiting for it.
func (r *reader) report() bool {
	c := r.control.Ptr()
	r.slotsReported, r.dataReported = r.next, r.position
	c.dataRead.Store(r.position)
	c.slotsRead.Store(r.next)
	return c.wantsRoom.Load() != 0
}
