package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/agree"
	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/device"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/rankset"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// unexpected is a message, or the RTS of one, that has arrived before its receive.
type unexpected struct {
	match.Message
	link       raw.Ref[link]
	size       int     // of the message
	stored     uintptr // a copy of its payload, or of the body of its RTS and then any payload of that
	rendezvous bool
}

func asUnexpected(m *match.Message) *unexpected { return raw.At[unexpected](raw.Addr(m)) }
func asRequest(r *match.Entry) *Request         { return raw.At[Request](raw.Addr(r)) }

const rtsSize = int(unsafe.Sizeof(packet.RTSBody{}))

func (m *unexpected) rts() *packet.RTSBody { return raw.At[packet.RTSBody](m.stored) }

// receive matches a receive with an unexpected message, or else posts it.
//
//tutti:inline
func (e *Engine) receive(r *Request) {
	var m *unexpected
	if !e.unexpected.Empty() {
		m = e.findUncancelled(r.Key, true)
	}
	if m != nil {
		e.unexpected.Remove(&m.Message)
		e.receiveUnexpected(r, m)
	} else {
		r.phase = posted
		e.posted.Add(&r.Entry)
	}
	e.checkFailures(r)
}

// receiveUnexpected gives r a message that has been taken out of the unexpected queue.
//
//tutti:inline
func (e *Engine) receiveUnexpected(r *Request, m *unexpected) {
	if m.rendezvous {
		m.link.Ptr().matchRTS(r, m.Key, m.rts(), m.stored+uintptr(rtsSize))
	} else {
		e.deliver(m.link.Ptr(), r, m.Key, m.size, m.stored)
	}
	e.freeUnexpected(m)
}

// handle acts on a packet that has arrived on any kind of link.
//
//tutti:inline
func (e *Engine) handle(l *link, h *packet.Header, payload uintptr) {
	if h.Kind() == packet.Eager {
		e.handleEager(l, h, payload)
	} else {
		e.handleOther(l, h, payload)
	}
}

func (e *Engine) handleOther(l *link, h *packet.Header, payload uintptr) {
	if l.credits.withheld != 0 {
		l.refundWithheld()
	}
	switch h.Kind() {
	case packet.RTS:
		l.handleRTS(h.Key, packet.Body[packet.RTSBody](h), payload, h.Length())
	case packet.CTS:
		l.handleCTS(packet.Body[packet.CTSBody](h))
	case packet.Chunk:
		l.handleChunk(packet.Body[packet.ChunkBody](h), raw.At[device.Offer](payload))
	case packet.ChunkAck:
		l.handleChunkAck(packet.Body[packet.ChunkAckBody](h))
	case packet.DataEnd:
		l.handleDataEnd(packet.Body[packet.DataEndBody](h))
	case packet.Data:
		l.handleData(packet.Body[packet.DataBody](h), payload, h.Length())
	case packet.FIN:
		l.handleFIN(packet.Body[packet.FINBody](h))
	case packet.CopyRequest:
		l.handleCopyRequest(packet.Body[packet.CopyRequestBody](h))
	case packet.Cancel:
		l.handleCancel(h.Key, packet.Body[packet.CancelBody](h))
	case packet.CancelAck:
		l.handleCancelAck(packet.Body[packet.CancelBody](h))
	case packet.Revoke:
		l.handleRevoke(h.Key, packet.Body[packet.RevokeBody](h))
	case packet.Agree:
		l.handleAgree(h.Key, packet.Body[agree.Message](h), rankset.At(payload, h.Length()))
	case packet.Loss:
		l.handleLoss(packet.Body[packet.LossBody](h))
	case packet.Loan:
		l.handleLoan(packet.Body[packet.LoanBody](h))
	case packet.RMA:
		e.RMA.handle(l, h, payload)
	case packet.Close, packet.CloseAck:
		e.Net.handleClose(l, h.Kind())
	}
}

// handleEager delivers a message to the receive that is posted for it, or else stores it.
//
//tutti:inline
func (e *Engine) handleEager(l *link, h *packet.Header, payload uintptr) {
	if r := e.posted.Take(h.Key); r != nil {
		e.deliver(l, asRequest(r), h.Key, h.Length(), payload)
	} else {
		e.storeEager(l, h, payload)
	}
}

// deliver completes r with an eager message.
//
//tutti:inline
func (e *Engine) deliver(l *link, r *Request, key match.Key, size int, payload uintptr) {
	r.Status.match(key, size, &r.buffer)
	if e.Profile.On() {
		e.Profile.countMatch(l, key, r)
	}
	r.write(payload, r.Status.Bytes)
	l.refund(size)
	e.complete(r)
}

// storeEager adds an eager message to the unexpected queue.
//
//tutti:inline
func (e *Engine) storeEager(l *link, h *packet.Header, payload uintptr) {
	if e.failures.epoch != 0 && e.unwanted(h.Key) {
		l.credits.withheld += cost(h.Length())
		return
	}
	m := e.newUnexpected(l, h.Key, h.Length())
	if m.size > 0 {
		m.stored = e.memory.Alloc(m.size)
		raw.Copy(m.stored, payload, m.size)
		e.countStored(m.size)
	}
}

// countStored tells a profile of a change in the bytes that unexpected messages hold.
func (e *Engine) countStored(bytes int) {
	if e.Profile.On() {
		e.Profile.Counters().AddUnexpected(bytes)
	}
}

//tutti:inline
func (e *Engine) newUnexpected(l *link, key match.Key, size int) *unexpected {
	m := arena.New[unexpected](&e.memory)
	m.Key, m.link, m.size, m.rendezvous = key, raw.RefTo(l), size, false
	e.unexpected.Add(&m.Message)
	if e.Profile.On() {
		e.Profile.countUnexpected(l, key)
	}
	e.sleepers.signalEvent()
	return m
}

// freeUnexpected frees a message that is out of the queue. After a burst of them, it gives memory back.
//
//tutti:inline
func (e *Engine) freeUnexpected(m *unexpected) {
	switch {
	case m.rendezvous && m.rts().HasPayload:
		m.link.Ptr().refund(rtsSize + m.size)
		e.memory.Free(m.stored, rtsSize+m.size)
		e.countStored(-m.size)
	case m.rendezvous && m.rts().OffersDevice:
		e.memory.Free(m.stored, rtsSize+offerBytes)
		e.countStored(-offerBytes)
	case m.rendezvous:
		e.memory.Free(m.stored, rtsSize)
	case m.size > 0:
		e.memory.Free(m.stored, m.size)
		e.countStored(-m.size)
	}
	arena.Delete(&e.memory, m)
	if e.memory.ShouldTrim() {
		e.unexpected.Shrink()
		e.memory.Trim()
	}
}

// handleRTS matches an RTS, with its n bytes of payload, with a posted receive, or adds it to the unexpected queue.
func (l *link) handleRTS(key match.Key, rts *packet.RTSBody, payload uintptr, n int) {
	e := l.engine.Ptr()
	r := e.posted.Find(key)
	if r == nil {
		m := e.newUnexpected(l, key, rts.Size)
		m.rendezvous, m.stored = true, e.memory.Alloc(rtsSize+n)
		*m.rts() = *rts
		raw.Copy(m.stored+uintptr(rtsSize), payload, n)
		e.countStored(n)
		return
	}
	if rts.CancelFlag == 0 || l.cancelFlags.Flip(rts.CancelFlag) { // else the sender has cancelled it
		e.posted.Remove(r)
		l.matchRTS(asRequest(r), key, rts, payload)
	}
	if rts.HasPayload {
		l.refund(rtsSize + n)
	}
}

// matchRTS starts the rendezvous of a receive with a message.
func (l *link) matchRTS(r *Request, key match.Key, rts *packet.RTSBody, payload uintptr) {
	e := l.engine.Ptr()
	r.Status.match(key, rts.Size, &r.buffer)
	if e.Profile.On() {
		e.Profile.countMatch(l, key, r)
	}
	e.incoming++
	r.link, r.remoteID = raw.RefTo(l), rts.SendID
	r.length, r.moved = r.Status.Bytes, 0
	switch {
	case rts.HasPayload:
		r.write(payload, r.length)
		l.queuePacket(r, queuedFIN)
	case r.length == 0:
		l.queuePacket(r, queuedFIN)
	case rts.OffersDevice && r.buffer.OnDevice() && !l.failed:
		l.acceptOffer(r, raw.At[device.Offer](payload))
	case l.failed || !rts.SingleCopy || r.buffer.Layout() != nil || !l.startSingleCopy(r, rts):
		l.queuePacket(r, queuedCTS)
	}
}

// handleData takes n bytes of a rendezvous message. If payload is 0 they are in their buffer already.
func (l *link) handleData(data *packet.DataBody, payload uintptr, n int) {
	e := l.engine.Ptr()
	r := e.requests.at(data.ReceiveID)
	if r.buffer.OnDevice() {
		e.stageData(r, payload, n)
	} else if payload != 0 {
		start := l.cma.BeforeCopy(r.id) // on a node, it may be timing this route against CMA
		r.buffer.Write(payload, r.moved, n)
		l.cma.AfterCopy(start, n, data.Ticks)
	}
	r.moved += n
	if r.moved == r.length {
		l.endData(r)
	}
}

// endData completes a receive that has been awaiting Data packets.
func (l *link) endData(r *Request) {
	e := l.engine.Ptr()
	l.cma.Received(r.id, r.length)
	l.awaitingData--
	e.incoming--
	e.complete(r)
}
