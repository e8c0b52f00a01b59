package cma

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
)

const (
	sizeClasses = 11 // doubling from MinSize
	// A try is two messages, since the first finds the caches as the other route has left them.
	tryLength       = 2
	openingMessages = 4 * tryLength // take the two routes in turn
	retryEvery      = 128           // messages from one try of the slower route to the next
)

// Measure is what the route of a message should keep low.
type Measure uint8

// The measures.
const (
	// Elapsed is for a message that both ranks have a core to spare for.
	Elapsed Measure = iota
	// Work is the time that both ranks spend on copying, for ranks that have other uses for their cores.
	// It does not depend on the route of the peer's own receives.
	Work
)

// Chooser chooses between CMA and the ring. Which is better depends on the processor, the kernel, the size and where
// the data is cached, so it times both, and tries the slower again now and then.
type Chooser struct {
	classes [Work + 1][sizeClasses]routeCosts
	timed   timedMessage
}

type routeCosts struct {
	messages  uint32
	lastByCMA bool
	ring, cma uint32 // cpu.Ticks for a MiB
}

// timedMessage is the one message that is being timed.
type timedMessage struct {
	since     uint64 // or 0 if there is none
	receiveID uint32
	byCMA     bool
	measure   Measure
	// What this rank has copied of it so far:
	bytes int
	ticks uint64
}

func (c *Chooser) class(m Measure, size int) *routeCosts {
	return &c.classes[m][min(bits.Len(uint(size/MinSize))-1, sizeClasses-1)]
}

// Choose reports whether a message of at least MinSize bytes should go by CMA.
func (c *Chooser) Choose(receiveID uint32, size int, m Measure) bool {
	costs := c.class(m, size)
	byCMA := costs.cma < costs.ring
	if c.timed.since != 0 {
		return byCMA
	}
	switch n := costs.messages; {
	case n < openingMessages:
		byCMA = n/tryLength%2 == 1
	case n%retryEvery == retryEvery/4:
		byCMA = !byCMA
	case (n-retryEvery/4)%retryEvery < tryLength:
		byCMA = costs.lastByCMA
	}
	costs.messages, costs.lastByCMA = costs.messages+1, byCMA
	c.timed = timedMessage{since: cpu.Ticks(), receiveID: receiveID, byCMA: byCMA, measure: m}
	return byCMA
}

func (c *Chooser) times(receiveID uint32) bool {
	return c.timed.since != 0 && c.timed.receiveID == receiveID
}

// BeforeCopy is called before this rank copies part of a message by either route. Its result is for AfterCopy.
func (c *Chooser) BeforeCopy(receiveID uint32) (start uint64) {
	if !c.times(receiveID) {
		return 0
	}
	return cpu.Ticks()
}

// AfterCopy counts a copy of n bytes, on which the sender has spent senderTicks.
func (c *Chooser) AfterCopy(start uint64, n int, senderTicks uint32) {
	if start != 0 && n > 0 {
		c.timed.ticks += cpu.Ticks() - start + uint64(senderTicks)
		c.timed.bytes += n
	}
}

// Received records what a rendezvous message has cost, if it is the one being timed.
func (c *Chooser) Received(receiveID uint32, size int) {
	if !c.times(receiveID) {
		return
	}
	t := &c.timed
	costs := c.class(t.measure, size)
	cost := &costs.ring
	if t.byCMA {
		cost = &costs.cma
	}
	ticks := cpu.Ticks() - t.since
	if t.measure == Work && t.bytes >= 1<<10 {
		ticks, size = t.ticks, t.bytes
	}
	// A delay can only add time, so a slow try counts for little.
	took := uint32(min(ticks<<10/uint64(size>>10), 1<<30))
	if *cost > 0 {
		took = min(took, *cost+*cost/16)
	}
	*cost = took
	t.since = 0
}
