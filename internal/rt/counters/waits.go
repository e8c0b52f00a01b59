package counters

import (
	"math"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Pattern is a way of waiting. Package profile describes each.
type Pattern uint8

// The patterns.
const (
	LateSender Pattern = iota
	LateReceiver
	EarlyReduce
	LateBroadcast
	WaitAtNxN
	WaitAtBarrier
	RunningAhead
	LateNeighbor

	// Relayed is added to a pattern if the wait's cause may have been waiting for another rank of the same collective.
	Relayed Pattern = 1 << 7
)

// MinWait is the time below which a wait cannot be told from a message's latency.
const MinWait = 10_000

// Reason says when a transfer met its other side. Until then, a rank that waited for it was waiting for the peer, which is the Cause.
type Reason struct {
	At      int64
	Cause   int32
	Pattern Pattern
}

// Wait sums up the waits at one site that have one pattern and cause.
type Wait struct {
	Site, Cause int32
	Pattern     Pattern
	Count, Time int64
}

const (
	maxWaits = 1 << 14
	// waitProbes bounds a search. If that finds no room, the wait is counted under the cause "several".
	waitProbes = 16
	several    = -1
)

// AddWait counts a wait that lasted from a time until its reason, if that was long enough.
func (c *Counters) AddWait(site int32, from int64, reason Reason) {
	if time := reason.At - from; time >= MinWait && site != NoSite {
		c.Timeline.AddWait(from, reason)
		c.sumWait(site, reason.Pattern, reason.Cause, time)
	}
}

func (c *Counters) sumWait(site int32, pattern Pattern, cause int32, time int64) {
	if time <= 0 {
		return
	}
	first := (uint64(site)<<40 + uint64(pattern)<<32 + uint64(uint32(cause))) * raw.HashFactor >> 50
	for i := first; i < first+waitProbes || cause == several && i < first+maxWaits; i++ {
		// One entry in four is kept for the cause "several".
		if w := &c.Waits[i%maxWaits]; w.Count == 0 && (i%4 > 0 || cause == several) || w.Site == site && w.Cause == cause && w.Pattern == pattern {
			*w = Wait{site, cause, pattern, w.Count + 1, w.Time + time}
			return
		}
	}
	if cause != several {
		c.sumWait(site, pattern, several, time)
	}
}

// A wait in a collective is known only once the ranks have compared their arrival times. So each keeps an
// arrival log of a communicator's calls. They resolve a batch of it at a time, by a reduction that nobody
// waits for. The launcher resolves what is left at the end, however the job has ended.
const (
	Batch           = 512
	ArrivalLogCalls = 4 * Batch
	MaxArrivalLogs  = 256
)

// Group identifies a communicator. The context alone does not, since those of one split share it.
type Group struct {
	Context     uint64
	First, Size int32 // First is the world rank of its rank 0
}

// ArrivalLog holds the last blocking collectives on one communicator.
type ArrivalLog struct {
	Group
	Closed          bool // the communicator has been freed, so another may take over the log
	Calls, Resolved int
	Entries         [ArrivalLogCalls]Arrival
}

// Arrival is a rank's entry for one collective call.
type Arrival struct {
	At, Duration int64
	Site, Root   int32 // Root is a world rank
	Kind         plan.Kind
}

// NewArrivalLog returns a log that is unused or else was closed long ago, or nil.
func (c *Counters) NewArrivalLog(g Group) *ArrivalLog {
	for range MaxArrivalLogs {
		log := &c.ArrivalLogs[uint(c.LogsTried)%MaxArrivalLogs]
		c.LogsTried++
		if log.Size == 0 || log.Closed {
			log.Group, log.Closed = g, false
			log.Calls, log.Resolved = 0, 0
			return log
		}
	}
	return nil
}

// Entry returns the entry for one of the last ArrivalLogCalls calls.
func (log *ArrivalLog) Entry(call int) *Arrival { return &log.Entries[uint(call)%ArrivalLogCalls] }

// Batch returns the entries of one of the last batches.
func (log *ArrivalLog) Batch(number int) *[Batch]Arrival {
	return raw.At[[Batch]Arrival](raw.Addr(log.Entry(number * Batch)))
}

// Arrive logs a collective that the open call starts.
func (c *Counters) Arrive(log *ArrivalLog, kind plan.Kind, root int32) {
	at := c.Open.At
	if before := c.entry.Ptr(); before != nil { // the call consists of several collectives
		at = c.Now()
		before.Duration = at - before.At
	}
	e := log.Entry(log.Calls)
	e.At, e.Duration, e.Site, e.Root, e.Kind = at, math.MaxInt64, c.Open.Site, root, kind
	log.Calls++
	c.entry = raw.RefTo(e)
}

// Awaited reports whether others can be kept waiting by a rank that is late for the call.
func (e *Arrival) Awaited(rank int32) bool { return rank == e.Root || !fromRoot(e.Kind) }

func fromRoot(kind plan.Kind) bool {
	return kind == plan.Bcast || kind == plan.Scatter || kind == plan.Scatterv
}

// PatternOf returns how a rank waits for others to arrive at a kind of collective.
func PatternOf(kind plan.Kind) Pattern {
	switch {
	case kind == plan.Barrier:
		return WaitAtBarrier
	case !kind.Rooted():
		return WaitAtNxN
	case fromRoot(kind):
		return LateBroadcast
	}
	return EarlyReduce
}

// Wait returns until when and how a rank waited in the call, given the last Awaited rank to arrive and its time.
// The clocks of those two may differ by clockError, so a shorter wait does not count.
func (e *Arrival) Wait(rank, last int32, lastAt, clockError int64) Reason {
	time, pattern := min(lastAt-e.At, e.Duration), PatternOf(e.Kind)
	if time < clockError {
		time = 0
	}
	if pattern == EarlyReduce && rank != e.Root && (last == e.Root || lastAt-e.At > e.Duration) {
		pattern = RunningAhead
	}
	return Reason{At: e.At + time, Cause: last, Pattern: pattern}
}
