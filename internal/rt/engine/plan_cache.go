package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Schedule counts, and may time, the blocking calls of one kind and size class. A cached plan expires when Left reaches 0.
// That sends the next call to the core, which sets up collective segments or asks the tuner, and sets Left again.
type Schedule struct {
	Left       int // calls
	Generation int // counts the changes of algorithm; a plan that was cached under another is stale
	Timing     bool
	OnDevice   bool   // one of this rank's calls has had a buffer on a device
	Timed      int    // calls so far
	Spent      uint64 // ticks in all of them
	Samples    [MaxSamples]uint64
	Tally      raw.Ref[int64] // counts the calls for a profile, if it is not nil
}

// MaxSamples is how many calls a Schedule keeps the times of.
const MaxSamples = 16

// count counts a call, and reports whether it is to be timed. t may be nil.
func (t *Schedule) count() bool {
	if t == nil {
		return false
	}
	t.Left--
	return t.Timing
}

func (t *Schedule) markDevice() {
	if t != nil {
		t.OnDevice = true
	}
}

func (t *Schedule) record(ticks uint64) {
	t.Samples[t.Timed%MaxSamples] = ticks
	t.Timed++
	t.Spent += ticks
}

// CachedPlan is a plan, and the schedule of the calls that it serves, if any.
type CachedPlan struct {
	key             uint64
	generation      int
	sends, receives bool  // the rank has such a buffer
	users           int32 // collectives that do not block
	Plan            *plan.Plan
	Schedule        *Schedule
	// Shared, unless it is nil, takes the place of Plan in a call that does not block, once its Sequence has segments.
	Shared *plan.Plan
}

func (c *CachedPlan) holds() bool {
	return c.Schedule == nil || c.Schedule.Left > 0 && c.Schedule.Generation == c.generation
}

// planCache is a hash table of the plans of a communicator's calls.
type planCache struct {
	entries     []*CachedPlan // a power of two of them, at most half in use
	used, steps int
	dropped     []*CachedPlan // that still have users
}

// The bits in a key's low byte.
const (
	inPlaceKey = 1 << iota
	noPostsKey
	nonblockingKey
	largeElementsKey
	partialKey
	onlyPlanKey
)

func planKey(kind plan.Kind, root, sizeClass int, inPlace bool) uint64 {
	key := uint64(root)<<24 | uint64(sizeClass)<<16 | uint64(kind)<<8
	if inPlace {
		key |= inPlaceKey
	}
	return key
}

//tutti:inline
func (call *Collective) planKey() uint64 {
	key := planKey(call.Kind, call.Root, call.SizeClass(), call.InPlace)
	if call.Nonblocking {
		key |= nonblockingKey
	}
	if call.Neighbors || call.Inter {
		key |= onlyPlanKey
	}
	if call.Partial {
		key |= partialKey
	}
	if call.NoPosts {
		key |= noPostsKey
		if call.HasLargeElements() {
			key |= largeElementsKey
		}
	}
	return key
}

// place returns the index of the key's entry, or of the empty one where it belongs.
func (c *planCache) place(key uint64) int {
	for i := int(key * raw.HashFactor >> 40); ; i++ {
		i &= len(c.entries) - 1
		if entry := c.entries[i]; entry == nil || entry.key == key {
			return i
		}
	}
}

// findPlan returns the entry for a key, or nil.
//
//tutti:inline
func (c *Comm) findPlan(key uint64) *CachedPlan {
	if c.plans.used == 0 || (c.PlansInvalid || c.BatchDue) && key&(nonblockingKey|onlyPlanKey) == 0 {
		return nil
	}
	return c.plans.entries[c.plans.place(key)]
}

// CachedPlan returns the plan of an earlier call like this one, or nil if there is none that still holds.
//
//tutti:inline
func (c *Comm) CachedPlan(call *Collective) *CachedPlan {
	if !call.Inter {
		c = c.whole()
	}
	if entry := c.findPlan(call.planKey()); entry != nil && entry.holds() {
		return entry
	}
	return nil
}
