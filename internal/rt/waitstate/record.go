// Package waitstate is what the launcher can read of a blocked rank. A rank that is about to sleep
// writes a wait record in the node's shared file: its call, what it waits for, and whether it can
// go on without another rank. One that polls does so when asked (polling.go). The launcher's hang detector reads the records with a Reader.
package waitstate

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/layout"
)

// FabricThreadName is the name of the threads that libfabric starts, by which the launcher tells them from the program's.
const FabricThreadName = "tutti/fabric"

// GoBinding begins the names of the Go binding's functions. Some are inlined, so a Caller may lie within one.
const GoBinding = "github.com/tutti-mpi/tutti/mpi."

// GoInternal begins the names of Tutti's other functions.
const GoInternal = "github.com/tutti-mpi/tutti/internal/"

// Call is one of the program's MPI calls.
type Call struct {
	Name   string
	Caller uintptr // the return address
}

// State says how far a rank is from going on.
type State uint64

// The states.
const (
	NoRecord State = iota // the rank keeps no record
	Running               // the rank is outside MPI, or has not yet slept in its wait
	Polling               // the same, and the record is about a recent test that found nothing
	Waiting               // the rank has slept in its wait, but is awake now, or might go on without another rank
	Blocked               // the rank sleeps, and only another rank can end its wait
	writing
	states = 8
)

// Traffic counts the packets on all a rank's connections that could end a wait. It is always up to date.
type Traffic struct{ Sent, Received uint64 }

// Record is what a rank says of itself.
type Record struct {
	Rank int32
	// Progress counts the records before which something had happened. A signal or a heartbeat does not count.
	Progress uint64
	Traffic
	Tests uint64 // that have found nothing; one of a long array counts as several. It is always up to date
	Exit  Exit
	// Leaving says that the rank is in no call, and waits in exit until no rank has a session.
	Leaving bool

	Code          uintptr // an address in Tutti's code, by which to tell its frames from the program's
	Goroutines    bool    // the program is in Go
	GoroutineRuns bool    // one of its goroutines was computing at the last AskGoroutines
	SlowTests     bool    // they go through libfabric or cgo

	Call Text
	// If the binding knows the call's stack, there is no Caller. FormatStack's text is then at
	// StackText in the rank's own memory, and its start is in Place, for a launcher that may not read that.
	Place       Text
	StackText   uintptr
	StackLength uint16

	Caller  uintptr
	Count   int // of the things that the rank waits for, which may be more than Awaited holds
	Awaited [4]Awaited
}

// Exit is filled in when a C, Fortran or Python program begins to exit. It is struct exit_record in abi/front/frame.h.
type Exit struct {
	Exception       uintptr // in the rank's own memory, a text such as "ValueError at solver.py:12"
	ExceptionLength uint16
	Status          uint8
	Begun           bool
}

// Awaited is one thing that a rank waits for.
type Awaited struct {
	Kind    Kind
	Peer    int32 // or MPI_ANY_SOURCE
	Rank    int32 // the peer's rank in the communicator, in a send or receive
	Tag     int32
	Context uint64
	Bytes   int     // of a send
	Caller  uintptr // that started the request
	// Near says that an unexpected message from the peer differs in only its tag or its context.
	Near        bool
	NearTag     int32
	NearContext uint64
}

// Kind says which fields of an Awaited count.
type Kind uint8

// The kinds.
const (
	InReceive         Kind = iota // the rank waits for a message, in a receive or a probe
	InSend                        // for a receive to match its send
	InCollective                  // for a member
	InGeneralized                 // for the program to complete a generalized request
	InPartitionedSend             // for the program to mark a partition as ready
)

// Full reports whether Add has run out of room.
func (r *Record) Full() bool { return r.Count > len(r.Awaited) }

// Add counts a thing that the rank waits for, and stores it if there is room.
func (r *Record) Add(a *Awaited) {
	r.Count++
	if !r.Full() {
		r.Awaited[r.Count-1] = *a
	}
}

// Text is the start of a string.
type Text struct {
	length uint8
	bytes  [63]byte
}

func (t *Text) set(s string) { t.length = uint8(copy(t.bytes[:], s)) }

// Page is a rank's part of the shared file.
type Page struct {
	stamp atomic.Uint64 // a State, and above it a count of changes, by which a reader detects a torn copy
	Record
	ask     atomic.Uint32 // an Ask
	inquiry inquiry
	stall   stallRequest
	named   int
	names   [48]struct { // the latest that communicators were given
		context uint64
		name    Text
	}
}

const _ = uint(layout.WaitRecordSize - unsafe.Sizeof(Page{}))

// State returns the last that was set.
func (p *Page) State() State { return State(p.stamp.Load() % states) }

// SetState publishes the record, in the given state.
func (p *Page) SetState(state State) {
	p.stamp.Store(p.stamp.Load()&^(states-1) + states + uint64(state))
}

// Begin starts a new record, which readers ignore until SetState. The stack is empty, or a text of FormatStack's that stays on the heap.
func (p *Page) Begin(call Call, stack string) {
	p.SetState(writing)
	p.Count = 0
	p.Caller = call.Caller
	p.Call.set(call.Name)
	p.Place.set(stack)
	p.StackText, p.StackLength = uintptr(unsafe.Pointer(unsafe.StringData(stack))), uint16(min(len(stack), 1<<16-1))
}

// NameComm stores a communicator's name.
func (p *Page) NameComm(context uint64, name string) {
	i := p.indexOfName(context)
	if i < 0 {
		i = p.named % len(p.names)
		p.named++
	}
	p.names[i].context = context
	p.names[i].name.set(name)
}

func (p *Page) indexOfName(context uint64) int {
	for i := range min(p.named, len(p.names)) {
		if p.names[i].context == context {
			return i
		}
	}
	return -1
}
