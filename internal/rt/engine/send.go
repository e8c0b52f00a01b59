package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A send is eager if it can be. Otherwise it joins its link's backlog, where every request waits that has a packet
// to send, and goes from there eagerly or as an RTS. Package packet has a diagram of the rendezvous that follows an RTS.

//tutti:inline
func (e *Engine) send(r *Request) {
	if r.buffer.OnDevice() {
		e.sendFromDevice(r)
	} else {
		e.sendFromHost(r)
	}
}

//tutti:inline
func (e *Engine) sendFromHost(r *Request) {
	l := e.link(r.peer)
	if r.mode != Synchronous && (l.trySend(r.Key, &r.buffer, e.creditLimitFor(r.mode)) || l.trySendLong(r)) {
		e.complete(r)
	} else {
		e.queueSend(l, r)
	}
}

func (e *Engine) queueSend(l *link, r *Request) {
	if e.Profile.On() {
		e.Profile.countSend(l, r.Key, r.buffer.Size())
	}
	l.queuePacket(r, queuedSend)
	e.checkFailures(r)
}

// trySendLong sends eagerly beyond the link's usual limit, if there is room at once. A rendezvous lets the receiver
// copy out while the sender copies in, but that is worth its handshake only to a sender with nothing else to do.
func (l *link) trySendLong(r *Request) bool {
	e, size := l.engine.Ptr(), r.buffer.Size()
	if r.blocking && r.parent == 0 || size <= l.eagerLimit() || size > l.maxEager() {
		return false
	}
	if !l.hasCredits(size, e.creditLimitFor(r.mode)) {
		l.askForLoan(r) // for later messages
		return false
	}
	if !l.backlog.Empty() || !l.sendEager(r.Key, &r.buffer) {
		return false
	}
	l.countEager(r.Key, size)
	return true
}

// queuePacket adds a request to the backlog, and sends its packet at once if it can.
func (l *link) queuePacket(r *Request, next phase) {
	r.phase, r.link = next, raw.RefTo(l)
	l.addToBacklog(r)
	l.sendBacklog()
	if !l.idle() {
		l.markBusy()
	}
}

// addToBacklog keeps sends and notices in order. Other packets go ahead of sends that wait for a loan.
//
//tutti:inline
func (l *link) addToBacklog(r *Request) {
	if l.loans.asked > 0 && r.phase != queuedSend && r.phase != queuedNotice {
		l.backlog.PushFront(&r.Node)
	} else {
		l.backlog.Push(&r.Node)
	}
}

// startMoving adds a matched request to those that move data, and moves some of its data at once if it can.
func (l *link) startMoving(r *Request, next phase) {
	r.phase = next
	l.moving.Push(&r.Node)
	l.advance()
	if !l.idle() {
		l.markBusy()
	}
}

// idle reports whether the link has nothing to send or to copy.
func (l *link) idle() bool {
	return l.backlog.Empty() && l.moving.Empty() && !l.cma.Helping() && !l.loans.hasUnsent && l.drained()
}

// advance does a bounded share of the link's queued work, and reports whether any was possible.
func (l *link) advance() bool {
	sent := l.loans.hasUnsent && l.sendLoanPacket()
	sent = l.sendBacklog() || sent
	moved := false
	if r := list.First[Request](&l.moving); r != nil && r.phase == sendingData {
		moved = l.advanceData(r)
	} else if r != nil {
		moved = l.advanceCMA(r)
	}
	if !moved && l.cma.Helping() {
		l.cma.Help()
		l.engine.Ptr().Node.Wake(l.rings.Peer.Ptr())
		moved = true
	}
	return l.flushBuffered() || moved || sent
}

func (l *link) sendBacklog() (sent bool) {
	for r := list.First[Request](&l.backlog); r != nil && l.sendQueued(r); r = list.First[Request](&l.backlog) {
		sent = true
	}
	if l.loans.refused && l.backlog.Empty() {
		l.loans.refused = false
	}
	return sent
}

// sendQueued sends the packet that the first request of the backlog has waiting, and reports false if it must wait for room or for a loan.
func (l *link) sendQueued(r *Request) bool {
	e := l.engine.Ptr()
	short := r.phase == queuedSend && l.mayBeEager(r.buffer.Size(), e.creditLimitFor(r.mode))
	if short && r.mode != Synchronous {
		if !l.sendEager(r.Key, &r.buffer) {
			return false
		}
		l.credits.spent += cost(r.buffer.Size())
		l.backlog.Remove(&r.Node)
		if e.Profile.On() {
			e.Profile.setReason(l, r, counters.LateReceiver, 0)
		}
		e.complete(r)
		return true
	}
	if r.phase == queuedSend && r.mode != Synchronous && r.buffer.Size() <= l.eagerLimit() && l.askForLoan(r) {
		return false
	}
	if r.phase == queuedNotice {
		return l.sendQueuedNotice(r)
	}
	length := 0
	if short && l.takesRTSPayload() && l.hasCredits(rtsSize+r.buffer.Size(), e.creditLimit) { // the receiver stores both in one block
		length = r.buffer.Size()
	}
	offer := uintptr(0)
	if r.phase == queuedSend && r.buffer.OnDevice() {
		offer = l.offerDevice(r)
	}
	if offer != 0 {
		length = offerBytes
	}
	h, payload := l.reserve(queuedKinds[r.phase], length)
	if h == nil {
		return false
	}
	l.backlog.Remove(&r.Node)
	h.Key = r.Key
	next := complete
	switch r.phase {
	case queuedSend:
		if offer != 0 {
			raw.Copy(payload, offer, length)
		} else if length > 0 {
			r.buffer.Read(payload, 0, length)
			l.credits.spent += cost(rtsSize + length)
		}
		l.fillRTS(r, packet.Body[packet.RTSBody](h), length > 0 && offer == 0)
		packet.Body[packet.RTSBody](h).OffersDevice = offer != 0
		e.unansweredRTS++
		next = awaitingReply
	case queuedCTS:
		*packet.Body[packet.CTSBody](h) = packet.CTSBody{Size: r.length, SendID: r.remoteID, ReceiveID: r.id, CannotMap: l.refusesOffers}
		if r.hasStaging {
			r.staging.Ptr().askForChunks(packet.Body[packet.CTSBody](h))
		}
		l.awaitingData++
		next = awaitingData
	case queuedDataEnd:
		*packet.Body[packet.DataEndBody](h) = packet.DataEndBody{ReceiveID: r.remoteID}
	case queuedChunkAck:
		next = l.fillChunkAck(r, packet.Body[packet.ChunkAckBody](h))
	case queuedFIN:
		fin := packet.Body[packet.FINBody](h)
		*fin = packet.FINBody{SendID: r.remoteID}
		if e.Profile.On() { // the sender cannot see when the transfer began
			fin.Elapsed = e.Profile.Counters().Now() - r.reason.At
		}
		e.incoming--
	default:
		*packet.Body[packet.CancelBody](h) = packet.CancelBody{SendID: r.remoteID, CancelFlag: r.cancelFlag}
	}
	l.commit(h)
	r.phase = next
	if next == complete {
		e.complete(r)
	}
	return true
}

// queuedKinds has the packet that a request in the backlog sends, by its phase.
var queuedKinds = [...]packet.Kind{
	queuedSend: packet.RTS, queuedCTS: packet.CTS, queuedFIN: packet.FIN, queuedDataEnd: packet.DataEnd,
	queuedChunkAck: packet.ChunkAck, queuedCancel: packet.Cancel, queuedCancelAck: packet.CancelAck,
}

func (l *link) fillRTS(r *Request, rts *packet.RTSBody, hasPayload bool) {
	r.cancelFlag, r.cancelRequested = 0, false
	if l.conn == 0 && !r.blocking && r.parent == 0 { // the program may cancel it
		r.cancelFlag = l.engine.Ptr().cancelFlags.Take()
	}
	*rts = packet.RTSBody{}
	rts.Size, rts.SendID, rts.CancelFlag, rts.SenderWaits, rts.HasPayload = r.buffer.Size(), r.id, r.cancelFlag, r.blocking, hasPayload
	l.offerSingleCopy(r, rts)
}

// rtsAnswered ends what a send's RTS has held, once the receiver has matched or dropped it.
func (l *link) rtsAnswered(r *Request, matched bool) {
	e := l.engine.Ptr()
	e.unansweredRTS--
	l.endSingleCopy(r)
	if r.cancelFlag == 0 {
		return
	}
	if !matched { // else the receiver has flipped it
		e.cancelFlags.Flip(r.cancelFlag)
	}
	e.cancelFlags.Put(r.cancelFlag, &e.memory)
	r.cancelFlag = 0
}

// handleCTS starts to send a message in Data packets, or in chunks between devices.
func (l *link) handleCTS(cts *packet.CTSBody) {
	e := l.engine.Ptr()
	r := e.requests.at(cts.SendID)
	l.rtsAnswered(r, true)
	r.remoteID, r.length, r.moved = cts.ReceiveID, cts.Size, 0
	if e.Profile.On() {
		e.Profile.setReason(l, r, counters.LateReceiver, 0)
	}
	l.cannotMap = l.cannotMap || cts.CannotMap
	if r.hasStaging {
		r.staging.Ptr().noteCTS(cts)
	}
	l.startMoving(r, sendingData)
}

// advanceData sends more of a message, and reports whether it could.
func (l *link) advanceData(r *Request) bool {
	if r.buffer.OnDevice() {
		return l.advanceStaged(r)
	}
	return l.movedData(r, l.sendData(r.remoteID, r.buffer.Part(0, r.length), r.moved))
}

// movedData counts n more bytes of a message as sent.
func (l *link) movedData(r *Request, n int) bool {
	r.moved += n
	if r.moved == r.length {
		l.moving.Remove(&r.Node)
		l.engine.Ptr().complete(r)
	}
	return n > 0
}

// handleFIN completes a send whose message the receiver has taken from the RTS, or read by single copy.
func (l *link) handleFIN(fin *packet.FINBody) {
	e := l.engine.Ptr()
	r := e.requests.at(fin.SendID)
	l.rtsAnswered(r, true)
	if e.Profile.On() {
		e.Profile.setReason(l, r, counters.LateReceiver, fin.Elapsed)
	}
	e.complete(r)
}
