package netconn

import (
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/fabric"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

const (
	// minZeroCopy is the size above which a payload is sent straight from the program's buffer.
	minZeroCopy = 8 << 10
	// A Data packet keeps other packets waiting for this much at most, if it is sent that way, or if it is packed.
	maxZeroCopyData = 1 << 20
	maxPackedData   = 64 << 10
	// sendBufferLimit is how much may wait for the network before further packets wait in their requests.
	sendBufferLimit = 128 << 10

	// A packet is held back, to share a system call with those that follow, only if two others have gone on its
	// connection since the last poll, and the rank is still sending. The next poll sends what is held.
	burstGap   = 12_000 // ticks
	burstLimit = 32 << 10
)

type sender struct {
	out byteQueue // the send buffer
	// A zero-copy payload that is under way has this many bytes left, and goes after so many bytes of out:
	payloadLeft, before int
	full                bool // the socket has no room
	watched             bool // for room
	moreFollows         bool // the last packet is a piece of a message, and not its last
	holdsData           bool // the peer is out of reach, so SendData takes no more, and its send can fail with the peer
	burst               int  // writes since the poll numbered burstPoll
	burstPoll           uint32
}

// iovec is the kernel's.
type iovec struct {
	addr uintptr
	size int
}

// HasRoom reports whether another packet should be added. RMA packets and their answers are bounded otherwise, and need not ask.
func (c *Conn) HasRoom() bool { return c.out.len() < sendBufferLimit }

// Drained reports whether the send buffer is empty.
func (c *Conn) Drained() bool { return c.out.len() == 0 }

// Reserve adds a packet to the send buffer, and returns its header and where its payload goes.
// They are good until the connection is next used. Commit or Flush sends the packet.
func (c *Conn) Reserve(kind packet.Kind, length int) (*packet.Header, uintptr) {
	if packet.Inline(kind, length) {
		h := c.addHeader(kind, length, 0)
		return h, h.InlinePayload()
	}
	h := c.addHeader(kind, length, length)
	return h, raw.Addr(h) + uintptr(packet.HeaderSize)
}

// addHeader adds a header, and room for so many bytes after it.
//
//tutti:inline
func (c *Conn) addHeader(kind packet.Kind, length, room int) *packet.Header {
	s := c.set.Ptr()
	h := raw.At[packet.Header](c.out.extend(s.memory, packet.HeaderSize+room))
	credits := uint32(min(c.owed-c.reported, 1<<31))
	c.reported += uint64(credits)
	*h = packet.Header{LinkWord: credits}
	h.Set(kind, length)
	c.moreFollows = false
	if counted(kind) && c.State != Closed && !c.Dynamic {
		s.traffic.Ptr().Sent++
		c.sent++
	}
	if startsMessage(kind) {
		c.PeerMayExit = false
	}
	return h
}

// Commit sends the packets that have been added, unless they are to be held or the rank is in a burst.
func (c *Conn) Commit(hold bool) {
	s := c.set.Ptr()
	if c.burstPoll != s.Polls {
		c.burstPoll, c.burst = s.Polls, 0
	}
	hold = hold || c.burst >= 2 && cpu.Ticks()-s.lastWrite < burstGap
	if c.payloadLeft > 0 || hold && !c.BurstFull() {
		return
	}
	c.Flush()
	c.burst++
	if c.burst >= 2 {
		s.lastWrite = cpu.Ticks()
	}
}

// BurstFull reports whether the send buffer has too much to hold back.
func (c *Conn) BurstFull() bool { return c.out.len() >= burstLimit }

// Flush offers the send buffer to the network, and reports whether that took any.
func (c *Conn) Flush() bool {
	if c.payloadLeft > 0 || c.Drained() {
		return false
	}
	n := c.write(c.out.len(), 0, 0)
	c.out.drop(c.set.Ptr().memory, n)
	return n > 0
}

// SendEager adds an eager message. Commit follows.
func (c *Conn) SendEager(key match.Key, b *buffer.Buffer) {
	size, memory := b.Size(), c.set.Ptr().memory
	if size <= minZeroCopy || !b.Plain() || c.payloadLeft > 0 {
		h, payload := c.Reserve(packet.Eager, size)
		h.Key = key
		b.Read(payload, 0, size)
		return
	}
	// Only what the network does not take at once is copied.
	c.addHeader(packet.Eager, size, 0).Key = key
	n := c.write(c.out.len(), b.Addr(), size)
	sent := max(n-c.out.len(), 0)
	c.out.drop(memory, n-sent)
	if sent < size {
		b.Read(c.out.extend(memory, size-sent), sent, size-sent)
	}
}

// SendData sends some of a rendezvous message in Data packets, from offset on, and returns how
// many bytes it is done with. It is called for the same message until it is done with them all.
func (c *Conn) SendData(receiveID uint32, message buffer.Buffer, offset int) int {
	left := message.Size() - offset
	switch {
	case c.holdsData:
		return 0
	case c.payloadLeft > 0:
	case !c.HasRoom():
		return 0
	case message.Plain() && left > minZeroCopy:
		c.payloadLeft = min(left, maxZeroCopyData)
		packet.Body[packet.DataBody](c.addHeader(packet.Data, c.payloadLeft, 0)).ReceiveID = receiveID
		c.before, c.moreFollows = c.out.len(), c.payloadLeft < left
	default:
		n := min(left, maxPackedData)
		h, payload := c.Reserve(packet.Data, n)
		packet.Body[packet.DataBody](h).ReceiveID = receiveID
		message.Read(payload, offset, n)
		c.moreFollows = n < left
		return n
	}
	n := c.write(c.before, message.Addr()+uintptr(offset), c.payloadLeft)
	buffered := min(n, c.before)
	c.out.drop(c.set.Ptr().memory, buffered)
	c.before -= buffered
	c.payloadLeft -= n - buffered
	if c.holdsData { // the write has dropped them
		return 0
	}
	return n - buffered
}

// write offers the network so many bytes of the send buffer and then n at addr, and returns how many it took.
//
//tutti:inline
func (c *Conn) write(buffered int, addr uintptr, n int) int {
	switch c.State {
	case OnSocket:
		return c.writeSocket(&[2]iovec{{c.out.front(), buffered}, {addr, n}})
	case OnFabric:
		return c.set.Ptr().Fabric().Send(int(c.Peer), fabric.Part{Addr: c.out.front(), Size: buffered}, fabric.Part{Addr: addr, Size: n})
	case Closed:
		return buffered + n
	}
	if !c.requested {
		c.requested = true
		c.raiseEvent()
	}
	return 0
}

// ReturnCredits has later packets tell the peer that this rank has freed total credits so far. It returns how many wait for a packet.
func (c *Conn) ReturnCredits(total uint64) uint64 {
	c.owed = total
	return c.owed - c.reported
}

// UnsendRTS blanks an RTS in the send buffer of a connection that is still Unconnected, and reports whether other messages wait there.
func (c *Conn) UnsendRTS(sendID uint32) (others bool) {
	for at := 0; at < c.out.len(); {
		h := raw.At[packet.Header](c.out.front() + uintptr(at))
		if h.Kind() == packet.RTS && packet.Body[packet.RTSBody](h).SendID == sendID {
			h.Set(packet.Heartbeat, 0)
			c.set.Ptr().traffic.Ptr().Sent--
			c.sent--
		}
		others = others || counted(h.Kind())
		at += wholeSize(raw.Addr(h), packet.HeaderSize)
	}
	return others
}
