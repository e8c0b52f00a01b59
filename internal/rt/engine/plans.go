package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Timer is the tuner's hold on the blocking calls of one kind and size class.
type Timer struct {
	Left    int // calls until the core must be asked again
	Choice  int // of algorithm; a plan that was cached under another is stale
	Timing  bool
	Timed   int    // calls so far
	Spent   uint64 // ticks in all of them
	Samples [MaxSamples]uint64
	Tally   raw.Ref[int64] // counts the calls for a profile, if it is not nil
}

// MaxSamples is how many calls a Meter keeps the times of.
const MaxSamples = 16

// CachedPlan is a plan, and the meter of the calls that it serves, if any.
type CachedPlan struct {
	key             uint64
	choice          int
	tinyBelow       int
	sends, receives bool // the rank has such a buffer
	Plan            *plan.Plan
	Timer           *Timer
}

// planCache remembers the plans of a communicator's recent calls. It needs no
// lock, since a program makes one collective call at a time on a communicator.
type planCache struct {
	entries [planCacheSize]CachedPlan
	used    int
}

const planCacheSize = 256

func cacheKey(kind plan.Kind, root, sizeClass int, inPlace bool) uint64 {
	key := uint64(root)<<24 | uint64(sizeClass)<<16 | uint64(kind)<<8
	if inPlace {
		key |= 1
	}
	return key
}

func (call *Collective) cacheKey() uint64 {
	key := cacheKey(call.Kind, call.Root, call.SizeClass(), call.InPlace)
	if call.NeedsNativeLayout() {
		key |= 2
	}
	if call.HasLargeElements() {
		key |= 8
	}
	if call.Nonblocking {
		key |= 4
	}
	return key
}

// find returns the key's entry, or the empty one where it belongs.
func (c *planCache) find(key uint64) *CachedPlan {
	for i := key * golden >> 32; ; i++ {
		if entry := &c.entries[i%planCacheSize]; entry.key == key || entry.Plan == nil {
			return entry
		}
	}
}

// CachedPlan returns the plan of an earlier call like this one, or nil if there is none that still holds.
func (c *Comm) CachedPlan(call *Collective) *CachedPlan {
	if c.plans == nil || c.PlansInvalid || c.BatchDue {
		return nil
	}
	if entry := c.plans.find(call.cacheKey()); entry.holds() {
		return entry
	}
	return nil
}

func (c *CachedPlan) holds() bool {
	return c.Plan != nil && (c.Timer == nil || c.Timer.Left > 0 && c.Timer.Choice == c.choice)
}
