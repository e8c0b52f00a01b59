package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/cancelflag"
	"github.com/tutti-mpi/tutti/internal/rt/cma"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/netconn"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/ring"
)

// link leads to one peer: through two rings if the peer is on the node, and otherwise through a network connection.
// It lives in the arena. The methods in this file are the contract that both kinds meet, and switch between them:
//
//   - Packets arrive whole and in order. The poll of each kind hands them to Engine.handle.
//   - No method blocks. One that has no room says so, and the engine queues the request and tries again in later polls.
//   - After setWantsRoom, the arrival of room wakes the rank.
//   - A link carries the count of returned credits. What they buy is the engine's business: see credit.go.
//   - A link may offer a single copy for a rendezvous, and may refuse it for any message.
//
// Code outside this file tests conn only for features that one kind alone has: a ring's cancel flags and its paths without a request, and a connection's RMA packets and closing.
type link struct {
	rings ring.Pair
	conn  raw.Ref[netconn.Conn] // if it is not nil, rings, cma and cancelFlags are unused

	engine      raw.Ref[Engine]
	credits     credits
	refundBatch uint64    // how many freed credits are worth a call of returnCredits
	backlog     list.List // requests with a packet to send; the sends are in order
	moving      list.List // matched requests with data to move; the first goes first

	peer         int32
	worldRank    int32 // the same, or -1 for a dynamic peer
	awaitingData int   // receives in that phase
	polled, busy bool  // it is among the engine's such links
	used         bool  // a packet has come since the last check for idle rings
	failed       bool  // see Engine.FailPeer

	// The driver has refused a mapping of device memory: the peer's, or this rank's. Once it has granted one, a refusal is taken to be temporary.
	cannotMap, refusesOffers, hasMapped bool

	cma         cma.Link
	cancelFlags cancelflag.Table // the peer's
	loans       loans
}

// link returns the link to a peer, and sets it up on first use.
//
//tutti:inline
func (e *Engine) link(peer int32) *link {
	if l := e.links.At(int(peer)); l != nil {
		return l
	}
	return e.newLink(peer)
}

func (e *Engine) newLink(peer int32) *link {
	l := raw.At[link](e.memory.Permanent(int(unsafe.Sizeof(link{}))))
	l.engine, l.peer, l.worldRank = raw.RefTo(e), peer, peer
	*e.links.Slot(int(peer)) = raw.RefTo(l)
	index := e.Node.IndexOf(peer)
	if index < 0 {
		l.conn = raw.RefTo(e.Net.conns.NewConn(peer))
		return l
	}
	l.setRefundBatch()
	l.rings.Open(&e.Node, index, e.bounce)
	in, out := l.rings.CMAWords()
	l.cma.Open(l.rings.Peer.Ptr(), in, out, e.singleCopy)
	l.cancelFlags = cancelflag.TableOf(&e.Node, index)
	return l
}

// reserve returns a packet's header and where its payload goes, or nil if there is no room. commit must follow.
func (l *link) reserve(kind packet.Kind, length int) (*packet.Header, uintptr) {
	c := l.conn.Ptr()
	if c == nil {
		return l.rings.Reserve(kind, length)
	}
	if !c.HasRoom() {
		return nil, 0
	}
	return c.Reserve(kind, length)
}

// takesRTSPayload reports whether an RTS may have a payload. One that waits for its connection may not, since it may be blanked.
func (l *link) takesRTSPayload() bool {
	return l.conn == 0 || l.conn.Ptr().State != netconn.Unconnected
}

// commit sends a reserved packet. It completes no request.
func (l *link) commit(h *packet.Header) {
	if l.conn == 0 {
		l.rings.Commit(h)
	} else {
		l.commitToNetwork(false)
	}
}

// commitToNetwork sends what has been added to the connection, unless hold. Whatever is left goes with a later poll.
//
//tutti:inline
func (l *link) commitToNetwork(hold bool) {
	c := l.conn.Ptr()
	c.Commit(hold || l.busy)
	if !c.Drained() {
		l.markBusy()
		l.engine.Ptr().Net.armProgressThread()
	}
}

// eagerLimit returns the longest message that any send may make eager.
func (l *link) eagerLimit() int {
	if l.conn == 0 {
		return ring.EagerLimit
	}
	return netconn.EagerLimit
}

// maxEager returns the longest message that sendEager takes.
func (l *link) maxEager() int {
	if l.conn == 0 {
		return l.rings.MaxPayload()
	}
	return netconn.EagerLimit
}

// sendEager sends a whole message, or reports false if there is no room.
//
//tutti:inline
func (l *link) sendEager(key match.Key, b *buffer.Buffer) bool {
	c := l.conn.Ptr()
	if c == nil {
		return l.rings.SendEager(key, b)
	}
	if !c.HasRoom() {
		return false
	}
	c.SendEager(key, b)
	l.commitToNetwork(false)
	return true
}

// sendData sends a bounded share of a rendezvous message from offset on, and returns how many bytes it is done with.
func (l *link) sendData(receiveID uint32, message buffer.Buffer, offset int) int {
	if c := l.conn.Ptr(); c != nil {
		return c.SendData(receiveID, message, offset)
	}
	return l.rings.SendData(receiveID, message, offset)
}

// flushBuffered sends what the link itself holds, and reports whether any went.
func (l *link) flushBuffered() bool { return l.conn != 0 && l.conn.Ptr().Flush() }

// drained reports whether the link itself holds nothing.
func (l *link) drained() bool { return l.conn == 0 || l.conn.Ptr().Drained() }

// setWantsRoom says whether the rank wants to be woken when there is room. A connection always sees to that.
func (l *link) setWantsRoom(blocked bool) {
	if l.conn == 0 {
		l.rings.SetWantsRoom(blocked)
	}
}

// returnedCredits returns how many credits the peer has returned so far.
func (l *link) returnedCredits() uint64 {
	if c := l.conn.Ptr(); c != nil {
		return c.Returned
	}
	return l.rings.ReturnedCredits()
}

// returnCredits tells the peer how many credits this rank has freed so far. On a connection they go with
// the next packet, and get one of their own only if the peer would otherwise run short.
func (l *link) returnCredits() {
	total := l.credits.reported + l.credits.unreported
	l.credits.reported, l.credits.unreported = total, 0
	if c := l.conn.Ptr(); c == nil {
		l.rings.ReturnCredits(total)
	} else if c.ReturnCredits(total) > l.maxUnreturned() {
		l.signal(packet.Heartbeat)
	}
}

// signal sends a packet that has no body on a connection, however full that is.
func (l *link) signal(kind packet.Kind) {
	l.conn.Ptr().Reserve(kind, 0)
	l.commitToNetwork(false)
}

// maxRegistered bounds the sends whose buffers the fabric keeps pinned. Later ones go in Data packets.
const maxRegistered = 256

// offerSingleCopy adds to a send's RTS what the receiver needs to read the message itself, if it may.
func (l *link) offerSingleCopy(r *Request, rts *packet.RTSBody) {
	e := l.engine.Ptr()
	r.registration = 0
	switch c := l.conn.Ptr(); {
	case c == nil:
		rts.SingleCopy, rts.Addr = e.singleCopy && r.buffer.Plain(), uint64(r.buffer.Addr())
	case c.State == netconn.OnFabric && r.buffer.Layout() == nil && rts.Size > netconn.EagerLimit && e.unansweredRTS < maxRegistered:
		r.registration = c.RegisterWithFabric(rts, r.buffer.Addr())
	}
}

// endSingleCopy undoes offerSingleCopy.
func (l *link) endSingleCopy(r *Request) {
	if r.registration != 0 {
		l.conn.Ptr().DeregisterWithFabric(r.registration)
	}
}

// startSingleCopy starts to read the message of an RTS that has offered that into a contiguous buffer, and reports false if it should come in Data packets.
func (l *link) startSingleCopy(r *Request, rts *packet.RTSBody) bool {
	c := l.conn.Ptr()
	switch {
	case c == nil && r.buffer.Plain() && l.prefersCMA(r, rts):
		r.remoteAddr = uintptr(rts.Addr)
		l.startMoving(r, readingCMA)
	case c != nil && c.State == netconn.OnFabric && c.ReadFromFabric(rts, r.buffer.Addr(), r.length, r.id):
		r.phase = readingRDMA
	default:
		return false
	}
	return true
}

// close drops what is under way on the link to a peer that has failed.
func (l *link) close() {
	l.loans.hasUnsent = false
	if conns := &l.engine.Ptr().Net.conns; conns.HasFabric() && l.worldRank >= 0 { // atomic operations reach the node's own ranks too
		conns.Fabric().Abandon(int(l.peer))
	}
	if c := l.conn.Ptr(); c != nil {
		c.Abandon()
	} else {
		l.cma.Forget()
		l.engine.Ptr().Devices.Unmap(nil, l.peer)
	}
}
