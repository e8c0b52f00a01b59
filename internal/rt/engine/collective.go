package engine

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Items is a collective's buffer: a row of items. The zero Buffer is absent.
type Items struct {
	all            Data
	item           int     // bytes in an item
	varied         uintptr // if items differ, an array of Data with one for each
	bytes, largest int     // in all of those, and in the largest
	present        bool

	offset, piece int // the bytes of each item that a pass works on
}

// ItemsOf describes a row of items, of which r is the first.
func ItemsOf(r Region, items int) Items {
	return Items{all: DataOf(r.Addr, items*r.Count, r.Type), item: r.Count * r.Type.Size(), present: true}
}

// VectorItems describes items that differ. The slice must be on the heap.
func VectorItems(items []Data) Items {
	b := Items{varied: raw.Addr(&items[0]), present: true}
	for i := range items {
		b.bytes, b.largest = b.bytes+items[i].size, max(b.largest, items[i].size)
	}
	return b
}

// Collective is one call of a collective operation.
type Collective struct {
	Kind        plan.Kind
	InPlace     bool
	Nonblocking bool // it is non-blocking or persistent
	Root        int
	In, Out     Items
	Caller      uintptr
	// If Partial, Out takes only the bytes of the result from ResultAt on: see plan.Extract.
	Partial  bool
	ResultAt int
	// A reduction has an element type, and a kernel or a user's operator.
	Element raw.Ref[datatype.Type]
	Kernel  reduce.Kernel
	User    raw.Ref[Operator]
}

// SizeClass returns the number of bits in the size of an item, which all ranks
// know alike. It is 0 if the items are empty or varied.
func (call *Collective) SizeClass() int {
	if call.Kind.IsVector() {
		return 0
	}
	if call.Out.present {
		return bits.Len(uint(call.Out.item))
	}
	return bits.Len(uint(call.In.item))
}

// HasLargeElements reports whether the call is a reduction whose elements, which no pass divides, are large.
func (call *Collective) HasLargeElements() bool {
	return call.Element != 0 && call.Element.Ptr().Size() > operatorChunk
}

// itemSize returns the bytes that the call's passes must cover.
func (call *Collective) itemSize() int {
	switch {
	case call.In.varied != 0:
		return call.In.largest
	case !call.Out.present, call.Out.varied != 0, call.Partial:
		return call.In.item
	}
	return call.Out.item
}

// NeedsNativeLayout reports whether the call is a reduction that cannot work on packed bytes where they lie.
func (call *Collective) NeedsNativeLayout() bool {
	t := call.Element.Ptr()
	return t != nil && (call.User != 0 || t.Size() != t.Extent())
}
