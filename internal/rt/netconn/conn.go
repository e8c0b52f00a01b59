// Package netconn is the link between ranks on different nodes: a stream of packets each way, over
// a TCP socket or a fabric. A packet's header is followed by any payload that is not inline.
// The header's LinkWord returns credits. Package transport makes the connections.
package netconn

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/fabric"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/node"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// EagerLimit is the longest eager message. It is higher than a ring's, since a rendezvous costs a trip over the network.
const EagerLimit = 64 << 10

// State is how far a connection has come.
type State uint8

// The states.
const (
	Unconnected State = iota // packets wait in the send buffer
	OnSocket
	OnFabric
	Closed // what is sent is dropped
)

// Fault says why a connection has closed by itself: an errno, or one of these.
type Fault uintptr

// The faults that are no errno.
const (
	NoFault       Fault = 0
	EndOfStream   Fault = 1 << 16
	ProtocolError Fault = 1<<16 + 1
	FabricError   Fault = 1<<16 + 2
)

// Conn is the connection to one peer. It lives in an arena.
type Conn struct {
	list.Node // in the Set's events
	set       raw.Ref[Set]
	index     int32 // in the Set
	fd        int32
	hasEvent  bool
	requested bool // a connection has been asked for

	Peer      int32
	State     State
	Fault     Fault
	Dynamic   bool // the peer belongs to another job
	Abandoned bool // the peer has failed

	// Returned is how many credits the peer has returned so far.
	Returned       uint64
	owed, reported uint64 // credits that this rank has freed so far, and that packets have carried
	sent, received uint64 // this connection's part of the Set's traffic

	sender
	receiver

	SilentTicks   int  // of the progress thread, since anything came
	UnackedCloses int  // Close packets that the peer has not answered
	PeerFinalized bool // it has sent a Close
	PeerMayExit   bool // and no message has passed since, so its loss would harm nobody
}

// Set is all of a rank's connections. It lives on the heap.
type Set struct {
	Conns arena.Vector[Conn]
	// Polls counts the polls of the network. Packets that are sent between two polls may be batched.
	Polls uint32
	// FaultTolerant says that a lost connection is followed by Abandon, not by the end of the job.
	FaultTolerant bool
	// DynamicPeers is how many of those are connected.
	DynamicPeers int
	// Signal is the futex word on which the progress thread sleeps: 1 if there is news for it.
	Signal atomic.Uint32

	node      *node.Node
	memory    *arena.Arena
	traffic   raw.Ref[waitstate.Traffic]
	uncounted waitstate.Traffic // what traffic refers to in a rank without a wait record
	events    list.List         // connections that need to be made, or reported as lost
	lastWrite uint64            // when any connection was last written to in a burst

	epoll, sockets int
	inbox          uintptr // where sockets are read to
	readable       [eventsAtOnce]raw.Ref[Conn]

	fabric      *fabric.Endpoint // or nil
	fabricFD    int              // or -1
	fabricArmed bool             // a sleeper counts on that descriptor

	touched byte // what touch has read, so that the compiler keeps its loads
}

// NewConn returns an unconnected connection to a peer.
func (s *Set) NewConn(peer int32) *Conn {
	c := raw.At[Conn](s.memory.Permanent(int(unsafe.Sizeof(Conn{}))))
	c.set, c.index, c.Peer = raw.RefTo(s), int32(s.Conns.Len), peer
	s.Conns.Push(s.memory, c)
	return c
}

// Close ends the connection. If there is a fault, NextEvent will report it.
func (c *Conn) Close(fault Fault) {
	s := c.set.Ptr()
	if c.State == Closed {
		return
	}
	if c.State == OnSocket {
		c.dropSocket()
	}
	c.State, c.Fault, c.holdsData = Closed, fault, s.FaultTolerant
	if fault != NoFault {
		c.raiseEvent()
	}
	s.node.WakeSelf() // a sleeper may be waiting for room on it
}

// Abandon closes the connection to a peer that has died, and forgets the message that SendData was sending. It takes its
// packets out of the rank's traffic, so that the survivors' totals still show whether any is on its way. NextEvent will report it.
func (c *Conn) Abandon() {
	c.Close(NoFault)
	c.Abandoned = true
	c.raiseEvent()
	traffic := c.set.Ptr().traffic.Ptr()
	traffic.Sent -= c.sent
	traffic.Received -= c.received
	c.payloadLeft, c.sent, c.received, c.PeerMayExit = 0, 0, 0, true
}

// Unused reports whether nothing has been sent or received.
func (c *Conn) Unused() bool { return c.State == Unconnected && c.Drained() && c.input == 0 }

func (c *Conn) raiseEvent() {
	if s := c.set.Ptr(); !c.hasEvent {
		c.hasEvent = true
		s.events.Push(&c.Node)
		s.WakeProgressThread()
	}
}

// NextEvent returns a connection that is Unconnected and has something to send, that has closed with a Fault, or that is Abandoned; or nil.
func (s *Set) NextEvent() *Conn {
	c := list.First[Conn](&s.events)
	if c != nil {
		s.events.Remove(&c.Node)
		c.hasEvent = false
	}
	return c
}

// WakeProgressThread sets Signal.
func (s *Set) WakeProgressThread() {
	if s.Signal.Swap(1) == 0 {
		sys.FutexWake(&s.Signal)
	}
}

// Reset makes a closed connection to a dynamic peer as new, unless an event of it is still to be reported.
func (c *Conn) Reset() bool {
	if c.hasEvent {
		return false
	}
	c.partial.drop(c.set.Ptr().memory, c.partial.len())
	*c = Conn{set: c.set, index: c.index, Peer: c.Peer, Dynamic: true, State: Closed}
	return true
}

// counted reports whether a packet could end a wait, other than that of a rank that is closing its connections.
// A Loan packet is left out: a recall may go to a rank that has exited, and a rank that waits for an answer never counts as blocked.
func counted(kind packet.Kind) bool { return kind < packet.Heartbeat }

// startsMessage reports whether a packet shows that the two ranks still need each other.
func startsMessage(kind packet.Kind) bool {
	return kind == packet.Eager || kind == packet.RTS || kind == packet.RMA || kind == packet.Agree || kind == packet.Loss
}
