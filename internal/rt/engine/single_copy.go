package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/cma"
	"github.com/tutti-mpi/tutti/internal/rt/node"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
)

// The engine's side of a rendezvous by CMA. Package cma makes the copies.

// prefersCMA chooses the route of a message on the node. Data packets cost two copies,
// but both ranks copy at once, provided that the sender is in a wait and has a core of its own.
func (l *link) prefersCMA(r *Request, rts *packet.RTSBody) bool {
	e, sender := l.engine.Ptr(), l.rings.Peer.Ptr()
	senderPolls := (rts.SenderWaits || sender.Polling.Load() > 0) && sender.Sleeper() == node.Nobody
	switch {
	case !senderPolls || e.Node.Oversubscribed(): // Data packets would have to wait for the sender
		return l.cma.Usable()
	case r.length < cma.MinCooperative: // if this rank is sending too, neither core is spare for a second copy
		return e.unansweredRTS > 0 && r.length >= cma.MinSize && l.cma.Usable()
	}
	return l.cma.Usable() && l.cma.Choose(r.id, r.length)
}

// advanceCMA reads a piece of a message, and reports whether anything moved. If the
// kernel refuses, the message comes in Data packets after all, as do later ones.
func (l *link) advanceCMA(r *Request) bool {
	if !l.cma.Reading() {
		l.startCMA(r)
	}
	result := l.cma.Read()
	if result == cma.Moved || result == cma.Waiting {
		return result == cma.Moved
	}
	l.cma.Received(r.id, r.length)
	l.moving.Remove(&r.Node)
	r.phase = queuedFIN
	if result == cma.Refused {
		r.phase = queuedCTS
	}
	l.backlog.Push(&r.Node)
	l.sendBacklog()
	return true
}

// startCMA opens a copy, and asks the sender to share it if that pays and the ring has room.
func (l *link) startCMA(r *Request) {
	id := l.cma.StartRead(cma.Span{Local: r.buffer.Addr(), Remote: r.remoteAddr, Size: r.length})
	if r.length < cma.MinCooperative || l.engine.Ptr().Node.Oversubscribed() {
		return
	}
	if h := l.reserve(packet.CopyRequest); h != nil {
		*packet.Body[packet.CopyRequestBody](h) = packet.CopyRequestBody{Addr: r.buffer.Addr(), Size: r.length, SendID: r.remoteID, CopyID: id}
		l.commit(h)
	}
}

func (l *link) handleCopyRequest(q *packet.CopyRequestBody) {
	send := l.engine.Ptr().requests.at(q.SendID)
	l.cma.StartHelp(cma.Span{Local: send.buffer.Addr(), Remote: q.Addr, Size: q.Size}, q.CopyID)
	if l.cma.Helping() {
		l.markBusy()
	}
}
