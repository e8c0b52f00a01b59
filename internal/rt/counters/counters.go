// Package counters is where a rank counts what it does, when its job is profiled. Start at Counters. Those of a host's
// ranks are in a file that its agent has made, or in several under ulimit -f. So they have a fixed size, and outlive the ranks:
//
//	| Header | Counters, []Traffic, []Event | Counters, []Traffic, []Event | ...
//
// A rank writes its counters under its engine's lock. Times are in nanoseconds since mpirun started.
package counters

import (
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Page is the alignment of the parts of the file.
const Page = 64 << 10

// Header starts the file. The agent writes it.
type Header struct {
	Version int // the agent's internal.Version, since a Go rank may be of another build
	Ranks   int // in the job
	Events  int // the most that a rank's trace can hold
	// Rate and Offset convert the processor's ticks to the job's time.
	Rate       uint64 // nanoseconds in 2³² ticks
	Offset     atomic.Int64
	ClockError atomic.Int64 // how far the times of two nodes may differ; 0 until Offset is known
}

// Scale returns the nanoseconds in a number of ticks.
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

// Counters is what one rank has counted.
type Counters struct {
	PID                             atomic.Int32
	Rank                            int32
	InitStart, InitEnd, FinalizeEnd int64 // the start and end of MPI_Init, and the end of MPI_Finalize or 0
	PausedAt, Paused                int64 // since when profiling is off, or 0; and for how long it was off before
	Open                            Call  // the call that the rank is in
	InMPI                           int64
	Unexpected, UnexpectedPeak      int64        // the bytes of unexpected messages, now and at most
	Staging, OnGPU                  int64        // the time in copies between the host and a GPU, and in work within GPUs
	Events                          int          // in the trace
	LogsTried                       int          // how many arrival logs NewArrivalLog has tried
	SitesUsed                       atomic.Int32 // sites in use

	header    raw.Ref[Header]
	maxEvents int
	target    int64    // the open call's peer or communicator, as AddBytes encodes it, or 0
	waited    bool     // the open call has waited before
	last      struct { // the call before
		target, end int64
		name        uintptr
	}
	entry raw.Ref[Arrival] // of the collective under way
	// Latest says when the latest transfer met its other side.
	Latest Reason
	// EngineEvents is the engine's count of completions and unexpected messages. Its owner sets it before End.
	EngineEvents uint64
	workAfter    int32 // the site of the last call that was no query
	nextSample   int64 // the first instant that the timeline lacks
	loop         loop

	Sites       [MaxSites]Site
	Waits       [maxWaits]Wait
	Timeline    Timeline
	Regions     [maxRegions]Region
	Algorithms  [MaxAlgorithms]Algorithm
	ArrivalLogs [MaxArrivalLogs]ArrivalLog
}

// Traffic is what the rank has sent to one other.
type Traffic struct {
	Messages, Bytes int64
	Over            Transport
}

// Transport is the transport to a peer.
type Transport uint8

// The transports.
const (
	SharedMemory Transport = iota
	TCP
	Fabric
)

// Now returns the job's time.
func (c *Counters) Now() int64 { return c.header.Ptr().Now() }

// Header returns the header of the file.
func (c *Counters) Header() *Header { return c.header.Ptr() }

// Traffic returns what has gone to a peer.
func (c *Counters) Traffic(peer int) *Traffic {
	return raw.Index[Traffic](raw.Addr(c)+unsafe.Sizeof(*c), peer)
}

// Event returns the i'th event of the trace, given the size of the job.
func (c *Counters) Event(ranks, i int) *Event { return raw.Index[Event](raw.Addr(c.Traffic(ranks)), i) }

// Event is an entry in the trace.
type Event struct {
	At, Until int64  // a message has no Until
	Key       uint32 // a hash of a message's communicator and tag
	Index     int32  // the number of the site, the region or the peer, according to Kind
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

func (c *Counters) trace(e Event) {
	if c.Events < c.maxEvents && c.PausedAt == 0 {
		*c.Event(c.header.Ptr().Ranks, c.Events) = e
		c.Events++
	}
}

// Message adds one of the program's messages to the trace.
func (c *Counters) Message(kind EventKind, peer int32, context uint64, tag int32) {
	if c.Events < c.maxEvents && peer >= 0 { // otherwise the peer is in another world
		c.trace(Event{At: c.Now(), Key: uint32((context*raw.HashFactor + uint64(tag)) * raw.HashFactor >> 32), Index: peer, Kind: kind})
	}
}

// AddUnexpected counts the bytes of an unexpected message. They are negative once it has been received.
func (c *Counters) AddUnexpected(bytes int) {
	c.Unexpected += int64(bytes)
	c.UnexpectedPeak = max(c.UnexpectedPeak, c.Unexpected)
}

// MaxAlgorithms is how many choices a rank records.
const MaxAlgorithms = 200

// Algorithm is the choice of algorithm for one collective and size, with the times of those that were tried.
type Algorithm struct {
	Operation, Name     Text
	Bytes, Ranks, Count int64
	Forced              bool
	Tried               [8]struct {
		Name Text
		Time int64
	}
}

// Text is a name, truncated if need be, and padded with zeroes.
type Text [64]byte

// Set stores a name.
func (t *Text) Set(name string) { clear(t[copy(t[:], name):]) }
