package counters

import (
	"math"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Pattern is as in package profile.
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
)

// MinWait is the nanoseconds below which a wait cannot be told from a message's own way.
const MinWait = 10_000

// Reason says when a transfer met its other side, and so until when a wait for it was no transfer.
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
	mostWaits = 1 << 14
	// waitProbes bounds a search. A cause for which it finds no room counts among several.
	waitProbes = 16
	several    = -1
)

// AddWait counts a wait, if it was long enough.
func (l *Counters) AddWait(site int32, pattern Pattern, cause int32, time int64) {
	if time < MinWait || site == NoSite {
		return
	}
	first := (uint64(site)<<40 + uint64(pattern)<<32 + uint64(uint32(cause))) * golden >> 50
	for i := first; i < first+waitProbes || cause == several && i < first+mostWaits; i++ {
		// One place in four is kept for several.
		if w := &l.Waits[i%mostWaits]; w.Count == 0 && (i%4 > 0 || cause == several) || w.Site == site && w.Cause == cause && w.Pattern == pattern {
			*w = Wait{site, cause, pattern, w.Count + 1, w.Time + time}
			return
		}
	}
	if cause != several {
		l.AddWait(site, pattern, several, time)
	}
}

// A wait in a collective is known only once the ranks have compared when they came. So each keeps a
// journal of a communicator's calls. They settle a batch of it at a time, by a reduction that nobody
// waits for. The launcher settles what is left at the end, however the job has ended.
const (
	Batch           = 512
	ArrivalLogCalls = 4 * Batch
	MaxArrivalLogs  = 256
)

// Group tells a communicator from all others, some of which may have its context.
type Group struct {
	Context     uint64
	First, Size int32 // the former in the world
}

// ArrivalLog holds the last blocking collectives on one communicator.
type ArrivalLog struct {
	Group
	Closed          bool // the communicator has been freed, so another may have the journal
	Calls, Resolved int
	Entries         [ArrivalLogCalls]Arrival
}

// Arrival is one of them.
type Arrival struct {
	At, Took   int64
	Site, Root int32 // the latter in the world
	Kind       plan.Kind
}

// NewArrivalLog returns one that is unused or else was closed long ago, or nil.
func (l *Counters) NewArrivalLog(g Group) *ArrivalLog {
	for range MaxArrivalLogs {
		j := &l.ArrivalLogs[uint(l.Turns)%MaxArrivalLogs]
		l.Turns++
		if j.Size == 0 || j.Closed {
			j.Group, j.Closed, j.Calls, j.Resolved = g, false, 0, 0
			return j
		}
	}
	return nil
}

// Entry returns that of one of the last calls.
func (j *ArrivalLog) Entry(call int) *Arrival { return &j.Entries[uint(call)%ArrivalLogCalls] }

// Batch returns the entries of one of the last batches.
func (j *ArrivalLog) Batch(number int) *[Batch]Arrival {
	return raw.At[[Batch]Arrival](raw.Addr(j.Entry(number * Batch)))
}

// Arrive enters a collective that the open call starts.
func (l *Counters) Arrive(j *ArrivalLog, kind plan.Kind, root int32) {
	at := l.Open.At
	if before := l.entry.Ptr(); before != nil { // the call is made of several
		at = l.Now()
		before.Took = at - before.At
	}
	e := j.Entry(j.Calls)
	e.At, e.Took, e.Site, e.Root, e.Kind = at, math.MaxInt64, l.Open.Site, root, kind
	j.Calls, l.entry = j.Calls+1, raw.RefTo(e)
}

// Awaited reports whether others can be kept waiting by a rank that is late for the call.
func (e *Arrival) Awaited(rank int32) bool { return rank == e.Root || !e.spreads() }

func (e *Arrival) spreads() bool {
	return e.Kind == plan.Bcast || e.Kind == plan.Scatter || e.Kind == plan.Scatterv
}

// Wait returns how a rank waited in the call, and for how long, given the last to come of those that are Awaited.
// The clocks of those two may differ by doubt, so a shorter wait does not count.
func (e *Arrival) Wait(rank, last int32, came, doubt int64) (Pattern, int64) {
	time := min(came-e.At, e.Took)
	if time < doubt {
		time = 0
	}
	switch {
	case e.Kind == plan.Barrier:
		return WaitAtBarrier, time
	case !e.Kind.Rooted():
		return WaitAtNxN, time
	case e.spreads():
		return LateBroadcast, time
	case rank != e.Root && (last == e.Root || came-e.At > e.Took):
		return RunningAhead, time
	}
	return EarlyReduce, time
}
