package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/fabric"
	"github.com/tutti-mpi/tutti/internal/rt/netconn"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/ring"
)

// maxSkips bounds how many polls in a row may leave the network out, because shared memory has met their goal.
const maxSkips = 16

// Network is the engine's side of its connections: polling them, making and losing them, and the progress thread.
type Network struct {
	engine *Engine
	on     bool
	conns  netconn.Set
	skips  int

	// For the progress thread:
	background  int    // requests and windows that should advance while the program computes
	armed       bool   // it is watching for a program that has stopped polling
	arms        uint32 // counts the calls of armProgressThread
	threadPolls bool   // it is the poller
	floatMode   uint64
	ticks       uint32

	connector    Connector
	allClosing   bool // every rank is finalizing, so none is missed
	fabricFailed bool // by itself or with a rank of this node, and handleEvents has yet to report that
	dynamicGone  func(peer int32, why error)
	arbiter      Arbiter                  // nil until there may be dynamic peers
	losses       arena.Vector[lossPacket] // that it has yet to get

	// For the wait record:
	arbitrating   bool   // the arbiter is undecided
	outsideWork   int    // calls of Await
	localProgress uint64 // polls in which something moved before they came to the network
}

// Connector makes an engine's connections. Its methods are called under the lock, and must not block.
type Connector interface {
	// Connect leads to a call of UseSocket, UseFabric or Disconnect.
	Connect(peer int)
	// Silent says that a peer on the fabric has been silent for half the limit. It may lead to a call of ResetSilence.
	Silent(peer int)
	// Lost says that a peer that is still needed is out of reach; all of them, if peer is -1. It may say so again.
	// It leads to the end of the job, or if that is fault-tolerant to the death of the peer or of this rank.
	Lost(peer int, why error)
	// Failed says that the engine will never again use its connection to a peer, or take a new one.
	Failed(peer int)
}

// poll is the part of the engine's poll that takes system calls.
func (n *Network) poll(until *Request, movedLocally bool) bool {
	e := n.engine
	if movedLocally {
		n.localProgress++
	}
	n.skips++
	if until != nil && until.Done() && n.skips < maxSkips {
		return false
	}
	n.skips = 0
	n.conns.Polls++
	readable, moved := n.conns.PollSockets()
	for i := range readable {
		n.readSocket(e.links.At(int(n.conns.Readable(i).Peer)))
	}
	if n.conns.HasFabric() && n.pollFabric(until) {
		moved = true
	}
	// What has come may have led to packets, such as a CTS, that were held back for batching. The caller may now go
	// and compute, which would stall the peer, so they are sent here; and likewise what their completion leads to.
	for more := moved; more; {
		e.runRunnable()
		sent := e.advanceBusy()
		more = sent && !e.runnable.Empty()
	}
	return moved
}

// pollFabric handles a bounded number of the fabric's events. Once until is done, it asks the provider for no more.
//
//tutti:inline
func (n *Network) pollFabric(until *Request) bool {
	const maxEvents = 64
	e, f := n.engine, n.conns.Fabric()
	var event fabric.Event
	for i := range maxEvents {
		switch {
		case !f.Next(&event, i == 0 || until == nil || !until.Done()):
			return i > 0
		case event.Kind == fabric.ReadDone:
			n.endRead(e.requests.at(uint32(event.ID)))
			e.SignalEvent() // a window may be waiting for room
		case event.Kind == fabric.AccessDone:
			e.RMA.endRDMA(&event)
		case event.Peer < 0, event.Kind == fabric.Failed && e.link(int32(event.Peer)).conn == 0: // atomic operations reach the node's own ranks too
			n.fabricFailed = true
			n.conns.WakeProgressThread()
		case e.link(int32(event.Peer)).conn == 0:
		case event.Kind == fabric.Failed:
			e.link(int32(event.Peer)).conn.Ptr().Close(netconn.FabricError)
		default:
			l := e.link(int32(event.Peer))
			l.conn.Ptr().Feed(event.Addr, event.N)
			n.handleInput(l)
		}
	}
	return true
}

// endRead goes on with a receive whose RDMA read is over.
func (n *Network) endRead(r *Request) {
	if l := r.link.Ptr(); l.failed {
		l.drop(r)
		n.engine.complete(r)
	} else {
		l.queuePacket(r, queuedFIN)
	}
}

// readSocket reads once. The rest of a Data packet goes straight into its receive's buffer, if that is contiguous.
func (n *Network) readSocket(l *link) {
	c, dst := l.conn.Ptr(), uintptr(0)
	if id, left := c.PendingData(); left > 0 {
		if r := l.request(id, awaitingData); r != nil && r.buffer.Plain() && left <= r.length-r.moved {
			dst = r.buffer.Addr() + uintptr(r.moved)
		}
	}
	c.ReadSocket(dst, l.awaitingData > 0)
	n.handleInput(l)
}

// handleInput handles the packets in what a connection has been fed.
func (n *Network) handleInput(l *link) {
	c := l.conn.Ptr()
	for h, payload := c.Next(); h != nil; h, payload = c.Next() {
		if c.Returned > l.credits.spent || !l.validFromNetwork(h) {
			c.Returned = l.credits.spent
			c.Close(netconn.ProtocolError)
			return
		}
		if c.Unfinished {
			l.matchUnfinished(h)
			continue
		}
		n.engine.handle(l, h, payload)
		n.engine.runRunnable() // a collective may be about to post the receive for the next packet
	}
}

// matchUnfinished has the payload of an eager message go to its receive piece by piece, if one is posted that can hold it all.
func (l *link) matchUnfinished(h *packet.Header) {
	e := l.engine.Ptr()
	r := asRequest(e.posted.Find(h.Key))
	if r == nil || r.buffer.Size() < h.Length() {
		return
	}
	e.posted.Remove(&r.Entry)
	r.Status.match(h.Key, h.Length(), &r.buffer)
	if e.Profile.On() {
		e.Profile.countMatch(l, h.Key, r)
	}
	r.phase, r.link, r.length, r.moved = awaitingData, raw.RefTo(l), h.Length(), 0
	l.awaitingData++
	e.incoming++
	l.conn.Ptr().ReceiveAsData(r.id)
	l.refund(r.length)
}

// validFromNetwork reports whether acting on a packet stays within the buffers that were meant for its sender.
func (l *link) validFromNetwork(h *packet.Header) bool {
	validKey := h.Key.Source >= 0 && h.Key.Tag != AnyTag
	cancel := packet.Body[packet.CancelBody](h)
	switch h.Kind() {
	case packet.Eager, packet.RMA:
		return validKey
	case packet.Revoke, packet.Agree:
		return validKey && h.Key.Tag >= 0
	case packet.RTS:
		rts := packet.Body[packet.RTSBody](h)
		validPayload := rts.HasPayload && h.Length() == rts.Size || !rts.HasPayload && h.Length() == 0
		return validKey && validPayload && rts.Size >= 0 && rts.CancelFlag == 0 && !rts.OffersDevice
	case packet.DataEnd:
		return l.request(packet.Body[packet.DataEndBody](h).ReceiveID, awaitingData) != nil
	case packet.CTS:
		cts := packet.Body[packet.CTSBody](h)
		r := l.request(cts.SendID, awaitingReply)
		return r != nil && cts.Size > 0 && cts.Size <= r.buffer.Size() && !cts.InChunks
	case packet.Data:
		r := l.request(packet.Body[packet.DataBody](h).ReceiveID, awaitingData)
		return r != nil && h.Length() <= r.length-r.moved
	case packet.FIN:
		return l.request(packet.Body[packet.FINBody](h).SendID, awaitingReply) != nil
	case packet.Loan:
		return l.loans.valid(packet.Body[packet.LoanBody](h))
	case packet.Cancel:
		return validKey && cancel.CancelFlag == 0
	case packet.CancelAck:
		return l.request(cancel.SendID, awaitingReply) != nil && cancel.CancelFlag == 0
	}
	return h.Kind() == packet.Loss || h.Kind() == packet.Heartbeat || h.Kind() == packet.Close || h.Kind() == packet.CloseAck
}

// request returns the request with the given number if it is in that phase on the link, and otherwise nil.
func (l *link) request(id uint32, p phase) *Request {
	if pool := &l.engine.Ptr().requests; id < pool.made {
		if r := pool.at(id); r.phase == p && r.link.Ptr() == l {
			return r
		}
	}
	return nil
}

func (n *Network) handleClose(l *link, kind packet.Kind) {
	if c := l.conn.Ptr(); kind == packet.Close {
		c.PeerFinalized, c.PeerMayExit = true, true
		l.signal(packet.CloseAck)
	} else {
		c.UnackedCloses--
	}
	n.engine.SignalEvent()
}

// RecordFloatMode has the progress thread reduce as the calling thread would, since no bit of a result may depend on who polls.
//
//tutti:inline
func (n *Network) RecordFloatMode() {
	if !n.on || cpu.FloatMode() == n.floatMode {
		return
	}
	n.floatMode = cpu.FloatMode()
	if n.threadPolls {
		n.conns.Polls++ // makes it start afresh
	}
}

// armProgressThread has the progress thread take over if the program now stops polling.
func (n *Network) armProgressThread() {
	n.arms++
	if !n.armed {
		n.armed = true
		n.conns.WakeProgressThread()
	}
}

// advanceInBackground is for a request whose caller will not wait at once. A short
// receive is left out, since its message nearly always comes eagerly, and can wait in the kernel. An RTS for it waits for the next tick.
func (n *Network) advanceInBackground(r *Request) {
	if !r.Done() && (r.mode != Receive || r.buffer.Size() > ring.EagerLimit || r.phase != posted) {
		r.inBackground = true
		n.background++
		n.armProgressThread()
	}
}

func (n *Network) needsProgressThread() bool { return n.background > 0 || n.engine.busy.Len > 0 }

// dependsOnOutside reports whether something outside the job may end a wait.
func (n *Network) dependsOnOutside() bool {
	return n.outsideWork+n.conns.DynamicPeers > 0 || n.arbitrating
}

func (n *Network) isDynamic(peer int32) bool { return int(peer) >= n.engine.worldSize }
