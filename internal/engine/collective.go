package engine

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/datatype"
	"github.com/tutti-mpi/tutti/internal/plan"
	"github.com/tutti-mpi/tutti/internal/raw"
	"github.com/tutti-mpi/tutti/internal/reduce"
)

// Buffer is a collective's buffer: a row of items. The zero Buffer is absent.
type Buffer struct {
	all     Data
	item    int     // bytes in an item
	varied  uintptr // if items differ, an array of Data with one for each
	present bool
}

// BufferOf describes a row of items, of which r is the first.
func BufferOf(r Region, items int) Buffer {
	return Buffer{all: DataOf(r.Addr, items*r.Count, r.Type), item: r.Count * r.Type.Size(), present: true}
}

// VariedBuffer describes items that differ. The slice must be on the heap.
func VariedBuffer(items []Data) Buffer { return Buffer{varied: raw.Addr(&items[0]), present: true} }

// Collective is one call of a collective operation.
type Collective struct {
	Kind    plan.Kind
	InPlace bool
	Root    int
	In, Out Buffer
	Caller  uintptr
	// A reduction has an element type, and a kernel or a user's operator.
	Element raw.Ref[datatype.Type]
	Kernel  reduce.Kernel
	User    raw.Ref[Operator]
}

// SizeClass returns the number of bits in the size of an item, which all ranks
// know alike. It is 0 if the items are empty or varied.
func (call *Collective) SizeClass() int {
	if call.Kind.Varied() {
		return 0
	}
	if call.Out.present {
		return bits.Len(uint(call.Out.item))
	}
	return bits.Len(uint(call.In.item))
}

// planCache remembers the plans of a communicator's recent calls. It needs no
// lock, since a program makes one collective call at a time on a communicator.
type planCache struct {
	entries [planCacheSize]cachedPlan
	used    int
}

const planCacheSize = 256

type cachedPlan struct {
	key  uint64
	plan *plan.Plan
}

func (call *Collective) cacheKey() uint64 {
	key := uint64(call.Root)<<16 | uint64(call.SizeClass())<<8 | uint64(call.Kind)<<1
	if call.InPlace {
		key |= 1
	}
	return key
}

// find returns the key's entry, or the empty one where it belongs.
func (c *planCache) find(key uint64) *cachedPlan {
	for i := key * golden >> 32; ; i++ {
		if entry := &c.entries[i%planCacheSize]; entry.key == key || entry.plan == nil {
			return entry
		}
	}
}

// CachedPlan returns the plan of an earlier call like this one, or nil.
func (c *Comm) CachedPlan(call *Collective) *plan.Plan {
	if c.plans == nil {
		return nil
	}
	return c.plans.find(call.cacheKey()).plan
}
