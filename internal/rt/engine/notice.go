package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/netconn"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A notice is a Revoke, an Agree or a Loss packet. It needs no credits, and no failure but its peer's stops it.

// sendNotice queues a copy of a notice, with a request of its own.
func (l *link) sendNotice(h *packet.Header, payload uintptr) {
	if l.failed {
		return
	}
	e, size := l.engine.Ptr(), packet.HeaderSize+h.Length()
	if c := l.conn.Ptr(); c != nil && c.State == netconn.Unconnected && c.Drained() {
		c.PeerMayExit = true // a member that has finalized needs no news of a revocation, and is not missed
	}
	r := e.requests.get(control)
	r.Key, r.buffer, r.ownsBuffer = h.Key, buffer.Bytes(e.memory.Alloc(size), size), true
	*raw.At[packet.Header](r.buffer.Addr()) = *h
	raw.Copy(r.buffer.Addr()+uintptr(packet.HeaderSize), payload, h.Length())
	l.queuePacket(r, queuedNotice)
	e.Free(r)
}

// sendQueuedNotice is sendQueued for such a request.
func (l *link) sendQueuedNotice(r *Request) bool {
	notice := raw.At[packet.Header](r.buffer.Addr())
	h, payload := l.reserve(notice.Kind(), notice.Length())
	if h == nil {
		return false
	}
	l.backlog.Remove(&r.Node)
	h.Key = notice.Key
	*packet.Body[[packet.InlineLimit]byte](h) = *packet.Body[[packet.InlineLimit]byte](notice)
	raw.Copy(payload, r.buffer.Addr()+uintptr(packet.HeaderSize), notice.Length())
	l.commit(h)
	l.engine.Ptr().complete(r)
	return true
}
