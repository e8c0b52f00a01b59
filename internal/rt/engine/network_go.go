package engine

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/fabric"
	"github.com/tutti-mpi/tutti/internal/rt/netconn"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
)

// ErrClosed is part of a loss that the death of the peer would explain.
var ErrClosed = errors.New("the connection has ended")

var errProtocol = errors.New("it sent a frame that makes no sense")

// Start gives an engine its network, and a fabric unless f is nil. Every rank of the node must call it at the start or
// none; AllowDynamicPeers calls it later. A peer on the fabric is lost after so long a silence, unless that is 0.
func (n *Network) Start(connector Connector, f *fabric.Endpoint, silence time.Duration) error {
	if err := n.conns.Open(f); err != nil {
		return err
	}
	n.on, n.connector = true, connector
	n.engine.AllowOverlap()
	n.RecordFloatMode()
	n.engine.waiters++
	go n.runProgressThread(silence)
	return nil
}

// withLink takes the lock, changes a peer's connection, and gives a sleeper the work that this may have made possible.
func (n *Network) withLink(peer int, change func(*link, *netconn.Conn)) {
	e := n.engine
	if e.Enter() != nil {
		return
	}
	defer e.Unlock()
	if l := e.link(int32(peer)); l.conn != 0 {
		change(l, l.conn.Ptr())
		e.Flush()
		e.SignalEvent()
		e.Node.WakeSelf()
	}
}

// UseSocket connects a peer through a stream socket, which stays open until Close. It takes the lock itself.
func (n *Network) UseSocket(peer, fd int) {
	e := n.engine
	if e.Enter() != nil {
		return
	}
	defer e.Unlock()
	l := e.link(int32(peer))
	if l.conn == 0 || l.conn.Ptr().State != netconn.Unconnected {
		return
	}
	l.conn.Ptr().UseSocket(fd)
	// A rank may be connecting to thousands, so this neither visits the other links nor wakes a sleeper for nothing.
	l.advance()
	e.runRunnable()
	if l.busy && l.idle() {
		e.markIdle(e.busy.Index(l))
	}
	if !l.idle() || e.busy.Len == 0 {
		e.SignalEvent()
		e.Node.WakeSelf()
	}
}

// UseFabric connects a peer through the fabric, once add has given the fabric its address. It takes the lock itself.
func (n *Network) UseFabric(peer int, add func() error) {
	n.withLink(peer, func(l *link, c *netconn.Conn) {
		n.conns.Fabric() // add is a use of it
		if err := add(); err != nil {
			n.disconnect(l, err)
		} else if c.State == netconn.Unconnected {
			c.State, c.SilentTicks = netconn.OnFabric, -ticksToConnect
		}
	})
}

// ConnectNow connects a peer before any message needs it, so that its loss would be noticed. It takes the lock itself.
func (n *Network) ConnectNow(peer int) {
	n.withLink(peer, func(l *link, _ *netconn.Conn) { l.signal(packet.Heartbeat) })
}

// ResetSilence starts the count of a peer's silence afresh. It takes the lock itself.
func (n *Network) ResetSilence(peer int) {
	if e := n.engine; e.Enter() == nil {
		e.link(int32(peer)).conn.Ptr().SilentTicks = 0
		e.Unlock()
	}
}

// Misses reports whether the launcher has yet to announce the death of a lost peer, and this rank is not finalizing. It takes the lock itself.
func (n *Network) Misses(peer int) bool {
	e := n.engine
	if e.Enter() != nil {
		return false
	}
	defer e.Unlock()
	return !e.Node.HasDied(int32(peer)) && !n.allClosing
}

// Disconnect gives a peer up. It takes the lock itself.
func (n *Network) Disconnect(peer int, why error) {
	n.withLink(peer, func(l *link, _ *netconn.Conn) { n.disconnect(l, why) })
}

func (n *Network) disconnect(l *link, why error) {
	if c := l.conn.Ptr(); c != nil && c.State != netconn.Closed {
		c.Close(netconn.NoFault)
		n.peerLost(l, why)
	}
}

// peerLost reports a closed connection, unless the peer was free to exit. Its requests stay as they are,
// until the job ends or the peer fails.
func (n *Network) peerLost(l *link, why error) {
	c := l.conn.Ptr()
	n.engine.SignalEvent()
	cancelled := n.completeCancels(l)
	if n.allClosing || cancelled && c.PeerFinalized && !n.Needs(l.peer) { // those sends were all that had passed since it finalized
		c.PeerMayExit = true
	}
	switch {
	case c.Dynamic && (c.PeerMayExit || c.PeerFinalized):
		n.dynamicGone(l.peer, nil)
	case c.Dynamic:
		n.loseDynamicPeer(l.peer, why)
	case !c.PeerMayExit:
		n.connector.Lost(int(l.peer), why)
	}
}

// completeCancels completes the sends whose Cancel a lost peer will never answer, and reports whether there were any.
func (n *Network) completeCancels(l *link) (found bool) {
	e := n.engine
	for id := uint32(0); id < e.requests.made && e.unansweredRTS > 0; id++ {
		if r := l.request(id, awaitingReply); r != nil && r.cancelRequested {
			e.Cancel(r)
			found = true
		}
	}
	return found
}

// handleEvents does for the connections what restricted Go cannot: it has them made, and reports those that are lost.
func (n *Network) handleEvents() {
	if n.fabricFailed && !n.allClosing {
		n.fabricFailed = false
		n.reportFabricFailures()
	}
	for c := n.conns.NextEvent(); c != nil; c = n.conns.NextEvent() {
		switch l := n.engine.link(c.Peer); {
		case c.Abandoned && c.Dynamic:
			n.dynamicGone(c.Peer, nil)
		case c.Abandoned:
			n.connector.Failed(int(c.Peer))
		case c.State == netconn.Unconnected:
			n.connector.Connect(int(c.Peer))
		case c.Fault == netconn.EndOfStream, syscall.Errno(c.Fault) == unix.ECONNRESET:
			n.peerLost(l, ErrClosed)
		case c.Fault == netconn.FabricError:
			n.peerLost(l, fmt.Errorf("%w: %w", ErrClosed, n.conns.Fabric().Err(int(c.Peer))))
		case c.Fault == netconn.ProtocolError && c.Dynamic:
			n.loseDynamicPeer(c.Peer, errProtocol)
			n.engine.SignalEvent()
		case c.Fault == netconn.ProtocolError:
			n.connector.Lost(int(c.Peer), errProtocol)
		case syscall.Errno(c.Fault) == unix.EFAULT:
			n.connector.Lost(int(c.Peer), fmt.Errorf("%w: the buffer of one of this rank's pending sends or receives has been freed, or is too short", unix.EFAULT))
		case c.Fault != netconn.NoFault:
			n.peerLost(l, syscall.Errno(c.Fault))
		}
	}
	n.runArbiter()
}

// reportFabricFailures is for those that belong to no connection.
func (n *Network) reportFabricFailures() {
	e, f := n.engine, n.conns.Fabric()
	if err := f.Err(-1); err != nil {
		n.connector.Lost(-1, err)
	}
	for index, peer := range e.Node.Members {
		switch err := f.Err(int(peer)); {
		case err == nil || e.HasFailed(peer):
		case e.FaultTolerant && index != e.Node.Index:
			n.connector.Lost(int(peer), fmt.Errorf("%w: %w", ErrClosed, err))
		default:
			n.connector.Lost(-1, err)
		}
	}
}

// checkLosses is a fault-tolerant rank's part of a tick. A connection that was closed while its peer was free to exit may be needed by now.
func (n *Network) checkLosses() {
	for i := range n.conns.Conns.Len {
		if c := n.conns.Conns.At(i); c.State == netconn.Closed && !c.PeerMayExit && !c.Abandoned && !c.Dynamic && !n.allClosing {
			n.connector.Lost(int(c.Peer), ErrClosed)
		}
	}
	if n.conns.HasFabric() && n.engine.FailedPeers() > 0 {
		n.conns.Fabric().RetireSlots() // the use wakes a sleeper, who takes the events
	}
}

// linger is how long CloseAll waits for a peer that has no more need of it.
const linger = time.Second

// CloseAll returns once the process can exit with nothing lost on a connection, and no peer alarmed. If
// together, every rank is known to be finalizing; it then waits to acknowledge their Close packets too.
// If fenced, a fence of the launcher's keeps the process for as long as its world needs it, and some ranks may have exited.
func (n *Network) CloseAll(together, fenced bool) error {
	if !n.on {
		return nil
	}
	e := n.engine
	n.allClosing = together
	e.endMemberships()
	var closing []*netconn.Conn
	for i := range n.conns.Conns.Len {
		// A failed receive may have made one that was never used, whose peer would not wait for a Close.
		if c := n.conns.Conns.At(i); !c.Unused() && (!c.Dynamic || c.State != netconn.Closed) {
			c.UnackedCloses++
			e.link(c.Peer).signal(packet.Close)
			closing = append(closing, c)
		}
	}
	// Only the poller sees its context end, but every waiter sees an event.
	late := false
	timer := time.AfterFunc(linger, func() {
		if e.Enter() == nil {
			late = true
			e.SignalEvent()
			e.Unlock()
		}
	})
	defer timer.Stop()
	e.WaitRecord.timedWaits++
	defer func() { e.WaitRecord.timedWaits-- }()
	for _, c := range closing {
		for !closeIsDone(c, together, fenced, late) {
			if err := e.Wait(context.Background(), e.NextEvent()); err != nil {
				return err
			}
		}
	}
	return nil
}

// Reopen undoes CloseAll, for a new session: a peer is missed again once a message has passed.
func (n *Network) Reopen() {
	for i := 0; i < n.conns.Conns.Len && n.allClosing; i++ {
		if c := n.conns.Conns.At(i); c.Drained() {
			c.PeerMayExit = true
		}
	}
	n.fabricFailed = n.fabricFailed && !n.allClosing
	n.allClosing = false
}

func closeIsDone(c *netconn.Conn, together, fenced, late bool) bool {
	acknowledged := c.UnackedCloses <= 0 && c.Drained()
	switch {
	case c.State == netconn.Closed && (c.PeerMayExit || together || c.Dynamic || c.Abandoned), fenced && !c.Dynamic && (late || c.State == netconn.Closed):
		return true
	case acknowledged:
		return c.PeerMayExit || !together || c.Dynamic || late
	}
	return late && c.PeerMayExit && c.State == netconn.OnFabric // it may have exited: only a socket would show that
}
