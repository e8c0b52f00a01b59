package core

import (
	"math/bits"
	"runtime"
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// arrivalLog is the state with which a profiled communicator finds out which rank was late for each collective. The
// engine logs this rank's arrival times, and reduces them over the ranks in batches, in the background.
type arrivalLog struct {
	engine.Batches
	closed  bool
	cleanup runtime.Cleanup // closes it if the communicator becomes garbage
}

// awaitBatch waits until the engine has room to start another batch.
func (c *Comm) awaitBatch() error {
	if c.arrivals == nil {
		c.openArrivalLog()
	}
	log := c.arrivals
	err := c.p.resolveArrivals(log, func() bool { return !log.Full() })
	c.BatchDue = err != nil
	return err
}

func (c *Comm) openArrivalLog() {
	p, log := c.p, new(arrivalLog)
	log.On = engine.Comm{Context: c.Context, Rank: c.Rank, Members: c.Members, Peers: c.Peers}
	log.ArrivalLog = c.ArrivalLog
	// A time and a rank share one word. Times get coarser as ranks need more bits, so as always to span two years.
	log.RankBits = uint8(bits.Len(uint(p.size - 1)))
	log.Coarseness = max(log.RankBits, 7) - 7
	for i := range log.Calls {
		log.Plan = c.describeAgreement(reduce.Max, log.Words[i][:], &log.Calls[i])
	}
	if p.Engine.Threaded() {
		log.cleanup = runtime.AddCleanup(c, func(log *arrivalLog) {
			p.unlessHalted(func() {
				log.closed = true
				p.dropArrivalLogs()
			})
		}, log)
	}
	c.arrivals = log
	c.Batches = raw.RefTo(&log.Batches)
	p.arrivalLogs = append(p.arrivalLogs, log)
}

// resolveArrivals processes the batches that complete, until enough reports true.
func (p *Process) resolveArrivals(log *arrivalLog, enough func() bool) error {
	return p.WaitUntil(func() bool {
		p.Engine.Profile.ResolveBatches(&log.Batches)
		if enough() {
			return true
		}
		p.Engine.WaitRecord.Expect(log.Oldest())
		return false
	})
}

// resolveAllArrivals waits for every batch. A rank does so before it exits, since others may need it to pass them on.
func (p *Process) resolveAllArrivals() error {
	for _, log := range slices.Clone(p.arrivalLogs) {
		if err := p.resolveArrivals(log, func() bool { return log.Oldest() == nil }); err != nil {
			return err
		}
	}
	return nil
}

// closeArrivalLog closes the log of a communicator that is being released. Its last calls are left for the launcher to
// resolve, since other ranks may have exited by now, or may never release it.
func (c *Comm) closeArrivalLog() {
	if log := c.arrivals; log != nil {
		log.closed = true
		log.cleanup.Stop()
		c.p.dropArrivalLogs()
	} else if c.ArrivalLog != 0 {
		c.ArrivalLog.Ptr().Closed = true
	}
	c.Logged = -1
	c.BatchDue = false
	c.ArrivalLog, c.Batches, c.arrivals = 0, 0, nil
}

// dropArrivalLogs forgets the logs that are closed and have no batch under way.
func (p *Process) dropArrivalLogs() {
	p.arrivalLogs = slices.DeleteFunc(p.arrivalLogs, func(log *arrivalLog) bool {
		p.Engine.Profile.ResolveBatches(&log.Batches)
		finished := log.closed && log.Oldest() == nil
		if finished && log.ArrivalLog != 0 {
			log.ArrivalLog.Ptr().Closed = true
		}
		return finished
	})
}
