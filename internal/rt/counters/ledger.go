// Package counters is where a rank counts what it does, when its job is profiled. The ledgers of a
// node are in a file that its agent has made, or several under ulimit -f, so they have a fixed size and outlive the ranks:
//
//	| header | ledger, traffic, events | ledger, traffic, events | ...
//
// A rank writes its ledger under its engine's lock. Outside open.go the package keeps to the engine's dialect.
package counters

import (
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Page is what the parts of the file are aligned to.
const Page = 64 << 10

// Header is written by the agent.
type Header struct {
	Layout        int // see the function
	Ranks, Events int // in the job, and in a rank's trace at most
	// The job's time is in nanoseconds since mpirun started. It follows from the processor's ticks.
	Rate       uint64 // nanoseconds in 2³² ticks
	Offset     atomic.Int64
	ClockError atomic.Int64 // how far the times of two nodes may differ; 0 until Offset is known
}

// Scale returns the nanoseconds in so many ticks.
func (h *Header) Scale(ticks uint64) int64 {
	high, low := bits.Mul64(ticks, h.Rate)
	return int64(high<<32 | low>>32)
}

// Now returns the job's time.
func (h *Header) Now() int64 { return h.Scale(cpu.Ticks()) + h.Offset.Load() }

// Size returns the bytes that one rank has of the file.
func (h *Header) Size() int {
	return (int(unsafe.Sizeof(Counters{})) + h.Ranks*int(unsafe.Sizeof(Traffic{})) + h.Events*int(unsafe.Sizeof(Event{})) + Page - 1) &^ (Page - 1)
}

// Counters is one rank's.
type Counters struct {
	PID                  atomic.Int32
	Rank                 int32
	Began, Joined, Ended int64 // the start and end of MPI_Init, and the end of MPI_Finalize or 0
	PausedAt, Paused     int64 // since when it is off, or 0; and for how long it was before
	Open                 Call  // the one that it is in
	InMPI                int64
	Unexpected, Peak     int64 // bytes
	Events               int
	Turns                int          // journals that NewJournal has looked at
	Named                atomic.Int32 // sites in use

	header raw.Ref[Header]
	room   int // for events
	target int64
	waited bool     // in the open call
	last   struct { // the call before
		target, end int64
		name        uintptr
	}
	entry raw.Ref[Arrival] // of the collective under way
	// Latest is why the latest message came or went when it did.
	Latest Reason

	Sites       [MaxSites]Site
	Waits       [mostWaits]Wait
	Regions     [mostRegions]Region
	Algorithms  [MaxAlgorithms]Algorithm
	ArrivalLogs [MaxArrivalLogs]ArrivalLog
}

// Traffic is what the rank has sent to one other.
type Traffic struct {
	Messages, Bytes int64
	Over            Medium
}

// Medium is what leads to a peer.
type Medium uint8

// The media.
const (
	SharedMemory Medium = iota
	TCP
	Fabric
)

// Now returns the job's time.
func (l *Counters) Now() int64 { return l.header.Ptr().Now() }

// Header returns the node's.
func (l *Counters) Header() *Header { return l.header.Ptr() }

// Traffic returns what has gone to a peer.
func (l *Counters) Traffic(peer int) *Traffic {
	return raw.Index[Traffic](raw.Addr(l)+unsafe.Sizeof(*l), peer)
}

// Event returns the i'th of the trace, in a job of so many ranks.
func (l *Counters) Event(ranks, i int) *Event { return raw.Index[Event](raw.Addr(l.Traffic(ranks)), i) }

// Event is something on the timeline.
type Event struct {
	At, Until int64  // a message has only the first
	Key       uint32 // a hash of a message's communicator and tag
	Index     int32  // its peer; or the site or the region
	Kind      EventKind
}

// EventKind is what an Event is.
type EventKind uint8

// The kinds.
const (
	InCall EventKind = iota
	InRegion
	Sent
	Received
)

func (l *Counters) trace(e Event) {
	if l.Events < l.room && l.PausedAt == 0 {
		*l.Event(l.header.Ptr().Ranks, l.Events) = e
		l.Events++
	}
}

// Message puts one of the program's on the timeline.
func (l *Counters) Message(kind EventKind, peer int32, context uint64, tag int32) {
	if l.Events < l.room && peer >= 0 { // else it is of another world
		l.trace(Event{At: l.Now(), Key: uint32((context*golden + uint64(tag)) * golden >> 32), Index: peer, Kind: kind})
	}
}

// AddUnexpected counts bytes of messages that have come early, or if negative that have since been received.
func (l *Counters) AddUnexpected(bytes int) {
	l.Unexpected += int64(bytes)
	l.Peak = max(l.Peak, l.Unexpected)
}

const golden = 0x9e3779b97f4a7c15

// MaxAlgorithms is how many choices a rank records.
const MaxAlgorithms = 200

// Algorithm is as in package profile.
type Algorithm struct {
	Operation, Name     Text
	Bytes, Ranks, Count int64
	Forced              bool
	Tried               [8]struct {
		Name Text
		Time int64
	}
}

// Text is a name, cut short if need be, and filled up with zeroes.
type Text [64]byte

// Set stores a name.
func (t *Text) Set(name string) { clear(t[copy(t[:], name):]) }
