package netconn

import "github.com/tutti-mpi/tutti/internal/rt/packet"

// Fabric is a network that is driven through a library rather than through sockets.
// It gives each pair of ranks a reliable stream of bytes each way, and RDMA reads.
// The engine calls it under its lock, from any thread, and no method blocks.
type Fabric interface {
	// Send copies the start of the n bytes at addr into the stream to a peer whose
	// address is known. It returns how many it took, which is 0 while there is no room.
	Send(peer int, addr uintptr, n int) int
	// Next makes progress and returns the next event, of kind NoEvent if there is none.
	Next() Event

	// Register lets peers read the n bytes at addr until Deregister. It may refuse.
	Register(addr uintptr, n int) (MemoryRegion, bool)
	Deregister(handle uintptr)
	// Read starts to copy the first n bytes of a peer's region to addr, and a ReadDone
	// event with the given id follows. It may refuse, and then has done nothing.
	Read(peer int, from MemoryRegion, addr uintptr, n int, id uint32) bool

	// Descriptor is what to sleep on.
	Descriptor() int
	// PrepareSleep prepares a sleep until Descriptor is readable. It returns the most
	// nanoseconds that the sleep may last: 0 if Next has work, and -1 for no limit.
	PrepareSleep() int64
}

// MemoryRegion is registered memory, which a peer can read.
type MemoryRegion struct {
	Addr, Key uint64  // what the reader needs
	Handle    uintptr // for Deregister; never 0
}

// Event is something that has happened on a Fabric.
type Event struct {
	Kind EventKind
	Peer int
	Addr uintptr // of the N bytes that were Received, which stay there until the next Next
	N    int
	ID   uint32 // of a ReadDone
	Err  error  // of Failed
}

// EventKind says which fields of an Event count.
type EventKind uint8

// The kinds.
const (
	NoEvent  EventKind = iota
	Received           // the next bytes of the stream from Peer
	ReadDone           // a Read is complete
	Failed             // a send to Peer or a read from it has failed; Peer is -1 if the fault is local
)

// Fabric returns the fabric for one use. It wakes a sleeper, whose descriptor that use may leave silent.
func (s *Set) Fabric() Fabric {
	if s.fabricArmed {
		s.fabricArmed = false
		s.node.WakeSelf()
	}
	return s.fabric
}

// Restricted Go names the functions below, but reaches them only in a rank that has a fabric. Such a rank gets no direct calls.

//go:noinline
func (c *Conn) writeFabric(parts *[2]iovec) (sent int) {
	f := c.set.Ptr().Fabric()
	for _, p := range parts {
		for p.size > 0 {
			n := f.Send(int(c.Peer), p.addr, p.size)
			if n == 0 {
				return sent
			}
			sent += n
			p.addr += uintptr(n)
			p.size -= n
		}
	}
	return sent
}

// RegisterWithFabric lets the receiver of an RTS read its message at addr by RDMA. It returns a handle, or 0 if the fabric refuses.
//
//go:noinline
func (c *Conn) RegisterWithFabric(rts *packet.RTSBody, addr uintptr) uintptr {
	region, ok := c.set.Ptr().Fabric().Register(addr, rts.Size)
	if !ok {
		return 0
	}
	rts.SingleCopy, rts.Addr, rts.RemoteKey = true, region.Addr, region.Key
	return region.Handle
}

// DeregisterWithFabric undoes RegisterWithFabric.
//
//go:noinline
func (c *Conn) DeregisterWithFabric(handle uintptr) { c.set.Ptr().Fabric().Deregister(handle) }

// ReadFromFabric starts an RDMA read of n bytes of an RTS's message, unless the fabric refuses.
//
//go:noinline
func (c *Conn) ReadFromFabric(rts *packet.RTSBody, addr uintptr, n int, receiveID uint32) bool {
	return c.set.Ptr().Fabric().Read(int(c.Peer), MemoryRegion{Addr: rts.Addr, Key: rts.RemoteKey}, addr, n, receiveID)
}

// PrepareFabricSleep calls Fabric.PrepareSleep.
//
//go:noinline
func (s *Set) PrepareFabricSleep() int64 {
	limit := s.fabric.PrepareSleep()
	s.fabricArmed = limit != 0
	return limit
}
