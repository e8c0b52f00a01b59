package buffer

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Ints is an array of integers of 4 or 8 bytes, as a program gives it. The zero Ints is empty.
type Ints struct {
	first unsafe.Pointer
	Len   int
	wide  bool
}

// IntsAt returns C's array of n integers of the given size.
func IntsAt(addr uintptr, n, size int) Ints {
	return Ints{unsafe.Pointer(raw.At[byte](addr)), n, size == 8}
}

// IntsOf returns a slice as Ints.
func IntsOf(s []int) Ints { return Ints{unsafe.Pointer(unsafe.SliceData(s)), len(s), true} }

// At returns integer i.
func (a Ints) At(i int) int {
	if a.wide {
		return *(*int)(unsafe.Add(a.first, 8*i))
	}
	return int(*(*int32)(unsafe.Add(a.first, 4*i)))
}

// Vector divides a collective's buffer into items. With no Counts, each item is like the buffer's Region.
type Vector struct {
	Counts Ints
	Displs Ints             // in extents of the Region's type; empty if each item follows the one before
	Types  []*datatype.Type // only in the w form, whose Displs are in bytes
}

// Item returns item i of the buffer that starts with r. before is the number of elements in the earlier items.
//
//tutti:inline
func (v *Vector) Item(r Region, i, before int) Region {
	if v.Counts.Len > 0 {
		r.Count = v.Counts.At(i)
	}
	if v.Displs.Len > 0 {
		before = v.Displs.At(i)
	}
	if len(v.Types) > 0 {
		r.Type = v.Types[i]
		if r.Type == nil && r.Count == 0 {
			r.Type = datatype.Byte
		}
	} else if r.Type != nil {
		before *= r.Type.Extent()
	}
	r.Addr += uintptr(before)
	return r
}

// Before returns the number of elements in the items before item i, or 0 if there are Displs, which make that needless.
func (v *Vector) Before(r Region, i int) (before int) {
	if v.Counts.Len == 0 {
		return i * r.Count
	}
	for ; i > 0 && v.Displs.Len == 0; i-- {
		before += v.Counts.At(i - 1)
	}
	return before
}
