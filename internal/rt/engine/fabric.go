package engine

// Fabric is a network that is driven through a library rather than through sockets.
// It gives each pair of ranks a reliable stream of bytes each way, and reads remote
// memory. The engine calls it under its lock, from any thread, and no method blocks.
type Fabric interface {
	// Send copies the start of the n bytes at addr into the stream to a peer whose
	// address is known. It returns how many it took, which is 0 while there is no room.
	Send(peer int, addr uintptr, n int) int
	// Next makes progress and returns the next event, of kind Nothing if there is none.
	Next() Event

	// Expose lets peers read the n bytes at addr until Withdraw. It may refuse.
	Expose(addr uintptr, n int) (Window, bool)
	Withdraw(handle uintptr)
	// Read starts to copy the first n bytes of a peer's window to addr, and a Fetched
	// event with the given id follows. It may refuse, and then has done nothing.
	Read(peer int, from Window, addr uintptr, n int, id uint32) bool

	// Descriptor is what to sleep on.
	Descriptor() int
	// Rest prepares a sleep until Descriptor is readable. It returns the most
	// nanoseconds that the sleep may last: 0 if Next has work, and -1 for no limit.
	Rest() int64
}

// Window is memory that a peer can read.
type Window struct {
	Addr, Key uint64  // what the reader needs
	Handle    uintptr // for Withdraw; never 0
}

// Event is something that has happened on a Fabric.
type Event struct {
	Kind EventKind
	Peer int
	Addr uintptr // of the N bytes that Arrived, which stay there until the next Next
	N    int
	ID   uint32 // of the Read that is Fetched
	Err  error  // why the stream is Broken
}

// EventKind says which fields of an Event count.
type EventKind uint8

// The kinds.
const (
	Nothing EventKind = iota
	Arrived           // the next bytes of the stream from Peer
	Fetched           // a Read is complete
	Broken            // a send to Peer or a read from it has failed; Peer is -1 if the fault is local
)
