package core

import (
	"context"
	"math/bits"
	"runtime"
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// journal keeps a profiled communicator's batches for the engine. What is here wants the engine's lock.
type journal struct {
	engine.Batches
	closed  bool
	cleanup runtime.Cleanup // closes it
}

// awaitBatch gets the engine ready to start the next.
func (c *Comm) awaitBatch() error {
	if c.journal == nil {
		c.openJournal()
	}
	j := c.journal
	err := c.p.settleUntil(j, func() bool { return !j.Full() })
	c.BatchDue = err != nil
	return err
}

func (c *Comm) openJournal() {
	p, j, rankBits := c.p, new(journal), uint8(bits.Len(uint(c.p.size-1)))
	j.On = engine.Comm{Context: c.Context, Rank: c.Rank, Members: c.Members, Peers: c.Peers}
	j.ArrivalLog, j.RankBits, j.Coarseness = c.ArrivalLog, rankBits, max(rankBits, 7)-7 // which leaves two years
	for i := range j.Calls {
		j.Plan = c.describeAgreement(reduce.Max, j.Words[i][:], counters.Batch, &j.Calls[i])
	}
	if p.Engine.Threaded() {
		j.cleanup = runtime.AddCleanup(c, func(j *journal) {
			if p.Engine.Enter() == nil {
				defer p.Engine.Unlock()
				j.closed = true
				p.dropJournals()
			}
		}, j)
	}
	c.journal, c.Batches, p.journals = j, raw.RefTo(&j.Batches), append(p.journals, j)
}

func (p *Process) settleUntil(j *journal, enough func() bool) error {
	_, err := p.until(context.Background(), true, func() bool {
		p.Engine.Profile.ResolveBatches(&j.Batches)
		if enough() {
			return true
		}
		p.Engine.WaitRecord.Expect(j.Oldest())
		return false
	})
	return err
}

// settleJournals is for a rank that is about to leave, which others may need to pass the batches on.
func (p *Process) settleJournals() error {
	for _, j := range slices.Clone(p.journals) {
		if err := p.settleUntil(j, func() bool { return j.Oldest() == nil }); err != nil {
			return err
		}
	}
	return nil
}

// closeJournal is for a communicator that is being freed. Its last calls are left for the launcher
// to settle: other ranks may have exited by now, or may never free it.
func (c *Comm) closeJournal() {
	if j := c.journal; j != nil {
		j.closed = true
		j.cleanup.Stop()
		c.p.dropJournals()
	} else if c.ArrivalLog != 0 {
		c.ArrivalLog.Ptr().Closed = true
	}
	c.Logged, c.BatchDue, c.ArrivalLog, c.Batches, c.journal = -1, false, 0, 0, nil
}

// dropJournals forgets those that are closed and have nothing under way.
func (p *Process) dropJournals() {
	p.journals = slices.DeleteFunc(p.journals, func(j *journal) bool {
		p.Engine.Profile.ResolveBatches(&j.Batches)
		over := j.closed && j.Oldest() == nil
		if over && j.ArrivalLog != 0 {
			j.ArrivalLog.Ptr().Closed = true
		}
		return over
	})
}
