package engine

import "math/bits"

// When both ranks have a core to give, a long message can come through the ring
// or be pulled. Which is faster depends on the processor, the kernel and the size,
// so each link times both routes, and tries the loser again now and then.
const (
	raceClasses = 8  // of sizes, doubling from sharedLeast
	raceOpening = 6  // messages that take the routes in turn
	raceRetry   = 32 // messages from one try of the loser to the next
)

type race struct {
	classes [raceClasses]raceClass
	// The one message that is being timed:
	since   int64 // or 0
	request uint32
	pulled  bool
}

type raceClass struct {
	messages   uint32
	ring, pull uint32 // nanoseconds for a MiB
}

func (a *race) class(size int) *raceClass {
	return &a.classes[min(bits.Len(uint(size/sharedLeast))-1, raceClasses-1)]
}

// start reports whether r should be pulled.
func (a *race) start(r *Request) bool {
	c := a.class(r.wanted)
	pull := c.pull < c.ring
	if a.since != 0 {
		return pull
	}
	c.messages++
	if c.messages <= raceOpening {
		pull = c.messages%2 == 0
	} else if c.messages%raceRetry == 0 {
		pull = !pull
	}
	a.since, a.request, a.pulled = nanotime(), r.id, pull
	return pull
}

// finish notes that all of r has come.
func (a *race) finish(r *Request) {
	if a.since == 0 || a.request != r.id {
		return
	}
	c := a.class(r.wanted)
	cost := &c.ring
	if a.pulled {
		cost = &c.pull
	}
	// A delay can only add time, so a slow try counts for little.
	took := uint32(min((nanotime()-a.since)<<10/int64(r.wanted>>10), 1<<30))
	if *cost > 0 {
		took = min(took, *cost+*cost/32)
	}
	*cost, a.since = took, 0
}
