package cma

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

const (
	sizeClasses     = 8  // doubling from MinCooperative
	openingMessages = 6  // take the two routes in turn
	retryEvery      = 32 // messages from one try of the slower route to the next
)

// Chooser chooses between a cooperative copy and the ring, for long messages when both ranks have a core.
// Which is faster depends on the processor, the kernel and the size, so it times both, and tries the slower again now and then.
type Chooser struct {
	classes [sizeClasses]routeCosts
	// The one message that is being timed:
	since     int64 // or 0
	receiveID uint32
	byCMA     bool
}

type routeCosts struct {
	messages  uint32
	ring, cma uint32 // nanoseconds for a MiB
}

func (c *Chooser) class(size int) *routeCosts {
	return &c.classes[min(bits.Len(uint(size/MinCooperative))-1, sizeClasses-1)]
}

// Choose reports whether a message of at least MinCooperative bytes should go by CMA.
func (c *Chooser) Choose(receiveID uint32, size int) bool {
	costs := c.class(size)
	byCMA := costs.cma < costs.ring
	if c.since != 0 {
		return byCMA
	}
	costs.messages++
	if costs.messages <= openingMessages {
		byCMA = costs.messages%2 == 0
	} else if costs.messages%retryEvery == 0 {
		byCMA = !byCMA
	}
	c.since, c.receiveID, c.byCMA = sys.Nanotime(), receiveID, byCMA
	return byCMA
}

// Received records the time that a rendezvous message took, if it is the one being timed.
func (c *Chooser) Received(receiveID uint32, size int) {
	if c.since == 0 || c.receiveID != receiveID {
		return
	}
	cost := &c.class(size).ring
	if c.byCMA {
		cost = &c.class(size).cma
	}
	// A delay can only add time, so a slow try counts for little.
	took := uint32(min((sys.Nanotime()-c.since)<<10/int64(size>>10), 1<<30))
	if *cost > 0 {
		took = min(took, *cost+*cost/32)
	}
	*cost = took
	c.since = 0
}
