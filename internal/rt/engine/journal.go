package engine

import (
	"math"

	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A profiled rank learns who came last to each collective from a reduction over a batch of them, which
// starts with the next call. Direct calls do that themselves: one cgo call a batch would keep Go's
// monitor thread awake, and cost more than all the rest of profiling.

// batchesOut is how many may be under way. A rank that is further ahead than that must wait.
const batchesOut = counters.ArrivalLogCalls/counters.Batch - 1

// Batches are a communicator's. They refer to nothing of it, so they can outlive it.
type Batches struct {
	On         Comm
	Plan       *plan.Plan             // of an allreduce in place
	Calls      [batchesOut]Collective // each on its Words
	Words      [batchesOut][counters.Batch]int64
	ArrivalLog raw.Ref[counters.ArrivalLog] // or nil

	// A word has a time above a rank, so the largest is the last to come.
	RankBits, Coarseness uint8

	requests         [batchesOut]raw.Ref[Request]
	started, settled int
}

// unknownArrival is what a rank without a journal says. It beats all others.
const unknownArrival = math.MaxInt64

// Oldest returns the request of the first batch that is under way, or nil.
func (b *Batches) Oldest() *Request {
	if b.settled == b.started {
		return nil
	}
	return b.requests[b.settled%batchesOut].Ptr()
}

// Full reports whether the next batch must wait for the oldest.
func (b *Batches) Full() bool { return b.started-b.settled == batchesOut }

// noteCollective is for one that is about to start. Only those that have a meter are in step on all ranks.
func (e *Engine) noteCollective(c *Comm, m *Timer, kind plan.Kind, root, item int) {
	d := e.Counters()
	d.AddBytes(item, int64(c.Context))
	if m != nil && m.Tally != 0 {
		*m.Tally.Ptr()++
	}
	if m == nil || e.countsAlone || c.Logged < 0 || len(c.Peers) == 1 {
		return
	}
	if c.Logged == 0 {
		c.ArrivalLog = raw.RefTo(d.NewArrivalLog(counters.Group{Context: c.Context, First: c.Peers[0], Size: int32(len(c.Peers))}))
	} else if c.Logged%counters.Batch == 0 {
		e.startBatch(c.Batches.Ptr())
	}
	if j := c.ArrivalLog.Ptr(); j != nil {
		d.Arrive(j, kind, c.Peers[root])
	}
	c.Logged++
	if c.Logged%counters.Batch != 0 {
		return
	}
	b := c.Batches.Ptr()
	if b != nil {
		e.poll(nil) // a loop of calls that never wait would leave the batches where they are
		e.SettleBatches(b)
	}
	if b == nil || b.Full() {
		c.BatchDue, c.recent = true, 0
	}
}

func (e *Engine) startBatch(b *Batches) {
	slot, j, own := b.started%batchesOut, b.ArrivalLog.Ptr(), b.On.Peers[b.On.Rank]
	words, down, up := &b.Words[slot], b.Coarseness%64, b.RankBits%64
	if j == nil {
		for i := range words {
			words[i] = unknownArrival
		}
	} else {
		entries := j.Batch(b.started)
		for i := range words {
			words[i] = 0
			if entries[i].Awaited(own) {
				words[i] = entries[i].At>>down<<up | int64(own)
			}
		}
	}
	r := e.newWhole(&b.On, collective)
	b.requests[slot], b.started = raw.RefTo(r), b.started+1
	e.RunCollective(r, math.MinInt32+MaxTag/4+1+int32(b.started&(MaxTag/8)), &b.On, b.Plan, &b.Calls[slot]) // above the audits' tags
}

// SettleBatches enters the waits of those that are complete.
func (e *Engine) SettleBatches(b *Batches) {
	for r := b.Oldest(); r != nil && r.Done(); r = b.Oldest() {
		e.Free(r)
		if b.ArrivalLog != 0 {
			e.settleBatch(b, b.ArrivalLog.Ptr())
		}
		b.settled++
	}
}

func (e *Engine) settleBatch(b *Batches, j *counters.ArrivalLog) {
	d, entries := e.Counters(), j.Batch(b.settled)
	for i, word := range &b.Words[b.settled%batchesOut] {
		entry := &entries[i]
		if entry.Took < counters.MinWait || word == unknownArrival {
			continue
		}
		came, last, doubt := word>>b.RankBits<<b.Coarseness, int32(word&(1<<b.RankBits-1)), int64(0)
		if e.node.indexOf(int(last)) < 0 {
			doubt = d.Header().ClockError.Load()
		}
		pattern, time := entry.Wait(b.On.Peers[b.On.Rank], last, came, doubt)
		d.AddWait(entry.Site, pattern, last, time)
	}
	j.Resolved += counters.Batch
}
