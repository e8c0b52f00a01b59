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

func (t *Schedule) record(ticks uint64) {
	t.Samples[t.Timed%MaxSamples] = ticks
	t.Timed++
	t.Spent += ticks
}

// CachedPlan is a plan, and the schedule of the calls that it serves, if any.
type CachedPlan struct {
	key             uint64
	generation      int
	sends, receives bool // the rank has such a buffer
	Plan            *plan.Plan
	Schedule        *Schedule
}

func (c *CachedPlan) holds() bool {
	return c.Plan != nil && (c.Schedule == nil || c.Schedule.Left > 0 && c.Schedule.Generation == c.generation)
}

// planCache is a hash table of the plans of a communicator's recent calls.
type planCache struct {
	entries [planCacheSize]CachedPlan
	used    int
}

const planCacheSize = 256

// The bits in a key's low byte.
const (
	inPlaceKey = 1 << iota
	nativeLayoutKey
	nonblockingKey
	largeElementsKey
)

func planKey(kind plan.Kind, root, sizeClass int, inPlace bool) uint64 {
	key := uint64(root)<<24 | uint64(sizeClass)<<16 | uint64(kind)<<8
	if inPlace {
		key |= inPlaceKey
	}
	return key
}

func (call *Collective) planKey() uint64 {
	key := planKey(call.Kind, call.Root, call.SizeClass(), call.InPlace)
	if call.NeedsNativeLayout() {
		key |= nativeLayoutKey
	}
	if call.Nonblocking {
		key |= nonblockingKey
	}
	if call.HasLargeElements() {
		key |= largeElementsKey
	}
	return key
}

// find returns the key's entry, or the empty one where it belongs.
func (c *planCache) find(key uint64) *CachedPlan {
	const golden = 0x9e3779b97f4a7c15 // a Fibonacci hash
	for i := key * golden >> 32; ; i++ {
		if entry := &c.entries[i%planCacheSize]; entry.key == key || entry.Plan == nil {
			return entry
		}
	}
}

func (c *Comm) plansHold() bool { return c.plans != nil && !c.PlansInvalid && !c.BatchDue }

// CachedPlan returns the plan of an earlier call like this one, or nil if there is none that still holds.
func (c *Comm) CachedPlan(call *Collective) *CachedPlan {
	if !c.plansHold() {
		return nil
	}
	if entry := c.plans.find(call.planKey()); entry.holds() {
		return entry
	}
	return nil
}
