package core

import (
	"math"
	"math/bits"
	"slices"

	"github.com/tutti-mpi/tutti/internal/ledger"
	"github.com/tutti-mpi/tutti/internal/reduce"
)

// A profiled rank learns who came last to each collective from an agreement on a batch of them.
// What is here wants the engine's lock.

// journal is the core's side of a communicator's ledger.Journal.
type journal struct {
	*ledger.Journal // nil if the ledger had none to spare
	submitted       int
	batches         []*agreement // under way, oldest first
	closed          bool
}

// unknown is what a rank without a journal says of its arrivals. It beats all others.
const unknown = math.MaxInt64

// arrivals packs a time and a rank into a word, so that the largest is the last to come.
type arrivals struct{ rankBits, coarseness int }

func (p *Process) arrivals() arrivals {
	n := bits.Len(uint(p.size - 1))
	return arrivals{n, max(n-7, 0)} // which leaves two years
}

func (a arrivals) pack(at int64, rank int32) int64 {
	return max(at, 0)>>a.coarseness<<a.rankBits | int64(rank)
}

func (a arrivals) unpack(word int64) (at int64, rank int32) {
	return word >> a.rankBits << a.coarseness, int32(word & (1<<a.rankBits - 1))
}

// submitBatch starts the agreement on the calls since the last.
func (c *Comm) submitBatch() *journal {
	if c.journal == nil {
		c.journal = &journal{Journal: c.Journal.Ptr()}
	}
	j, p, packing := c.journal, c.p, c.p.arrivals()
	own := make([]int64, c.Journaled-j.submitted)
	for i := range own {
		if j.Journal == nil {
			own[i] = unknown
		} else if e := j.Entry(j.submitted + i); e.Awaited(p.Peer()) {
			own[i] = packing.pack(e.At, p.Peer())
		}
	}
	if len(j.batches) == 0 {
		p.journals = append(p.journals, j)
	}
	if j.submitted, c.BatchDue = c.Journaled, false; len(own) > 0 {
		j.batches = append(j.batches, c.startAgreement(reduce.Max, own))
	}
	return j
}

// turnJournal makes room for the next batch. It waits only for a rank that is two whole batches behind.
func (c *Comm) turnJournal() (err error) {
	j := c.submitBatch()
	if len(j.batches) > ledger.JournalCalls/ledger.Batch-2 {
		err = c.p.conclude(j.batches[0])
	}
	c.p.settleBatches()
	for _, t := range c.tunings {
		t.count()
	}
	return err
}

// closeJournal is for a communicator that is being freed. Nobody ever waits for its last batch, since some rank may not free it.
func (c *Comm) closeJournal() {
	if c.Journaled > 0 {
		before := 0
		if c.journal != nil {
			before = c.journal.submitted
		}
		j := c.submitBatch()
		if j.closed = true; j.submitted > before {
			j.batches[len(j.batches)-1].optional = true
		}
		c.p.settleBatches()
	}
	c.Journaled, c.Journal, c.journal = -1, 0, nil
}

// settleBatches enters the waits of those that are agreed.
func (p *Process) settleBatches() {
	p.journals = slices.DeleteFunc(p.journals, func(j *journal) bool {
		for ; len(j.batches) > 0 && p.over(j.batches[0]); j.batches = j.batches[1:] {
			if j.Journal != nil {
				p.settleBatch(j.Journal, j.batches[0].words)
			}
		}
		if j.closed && len(j.batches) == 0 && j.Journal != nil {
			j.Members = 0
		}
		return len(j.batches) == 0
	})
}

func (p *Process) settleBatch(j *ledger.Journal, latest []int64) {
	l, packing := p.Engine.Ledger(), p.arrivals()
	for i, word := range latest {
		e := j.Entry(j.Settled + i)
		if word == unknown || e.Took < ledger.LeastWait {
			continue
		}
		came, last := packing.unpack(word)
		var doubt int64
		if _, near := slices.BinarySearch(p.place.Members, last); !near {
			doubt = l.Header().Doubt.Load()
		}
		pattern, time := e.Wait(p.Peer(), last, came, doubt)
		l.Blame(e.Site, pattern, last, time)
	}
	j.Settled += len(latest)
}
