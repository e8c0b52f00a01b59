package rmaop

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Control is what the ranks of a node share about one part. The queue for its lock follows it.
type Control struct {
	// Mutex makes accumulates atomic. In a dynamic window it also keeps memory attached during an access.
	Mutex Mutex
	// Detaches counts those of a dynamic window, so that others know when to forget what they have learnt.
	Detaches atomic.Uint32
	_        [120]byte
	Lock     Lock
}

// Part is one process's view of a part.
type Part struct {
	Control raw.Ref[Control]
	Base    uintptr
	Size    int
	// A dynamic part has no base or size. Its Attached wants the guard.
	Dynamic  bool
	Attached Spans
}

// ScratchSize is how much memory Apply borrows.
const ScratchSize = reduce.SpareSize + MostBytes

// NeedsMutex reports whether the guard must be held from Outside until the order has been carried out.
func (p *Part) NeedsMutex(o *Operation) bool { return o.Atomic || p.Dynamic }

// Outside returns the first of the order's runs that does not lie within the part, or nil.
func (p *Part) Outside(o *Operation) *Run {
	for i := range int(o.Runs) {
		r := o.Run(i)
		if p.Dynamic && !p.Attached.cover(*r) || !p.Dynamic && (uint(r.At) > uint(p.Size) || r.Size > p.Size-r.At) {
			return r
		}
	}
	return nil
}

// Apply carries out an order that lies within the part. What it fetches goes to result.
func (p *Part) Apply(o *Operation, result, scratch uintptr) {
	Meet()
	if o.Fetch {
		p.gather(o, result)
	}
	switch {
	case o.Code == Keep:
	case o.Code == Combine && o.Kernel.Split(): // an element may lie in two runs
		packed := scratch + reduce.SpareSize
		p.gather(o, packed)
		o.Update(packed, o.Data, o.Bytes, scratch)
		p.update(&Operation{Header{Code: Replace, Runs: o.Runs}, o.List, packed})
	default:
		p.update(o)
	}
	Meet()
}

func (p *Part) gather(o *Operation, to uintptr) {
	for i := range int(o.Runs) {
		r := o.Run(i)
		raw.Copy(to, p.Base+uintptr(r.At), r.Size)
		to += uintptr(r.Size)
	}
}

func (p *Part) update(o *Operation) {
	data := o.Data
	for i := range int(o.Runs) {
		r := o.Run(i)
		o.Update(p.Base+uintptr(r.At), data, r.Size, 0)
		data += uintptr(r.Size)
	}
}

// Update does the verb to the n packed bytes at mem. Only a kernel that is Split needs spare.
func (h *Header) Update(mem, data uintptr, n int, spare uintptr) {
	switch h.Code {
	case Replace:
		Copy(mem, data, n)
	case Combine:
		h.Kernel.ApplyPacked(mem, data, n, spare)
	case Swap:
		if Equal(mem, data+uintptr(n), n) {
			Copy(mem, data, n)
		}
	}
}

// Copy is raw.Copy, without a call for a word.
func Copy(dst, src uintptr, n int) {
	if n == 8 {
		*raw.At[uint64](dst) = *raw.At[uint64](src)
	} else {
		raw.Copy(dst, src, n)
	}
}

// Equal compares a few bytes.
func Equal(a, b uintptr, n int) bool {
	for i := range uintptr(n) {
		if *raw.At[byte](a + i) != *raw.At[byte](b + i) {
			return false
		}
	}
	return true
}

// Add adds an integer of 1, 2, 4 or 8 bytes to that at mem, and puts what was there at result, which may be term.
func Add(mem, term, result uintptr, n int) {
	switch n {
	case 8:
		add[uint64](mem, term, result)
	case 4:
		add[uint32](mem, term, result)
	case 2:
		add[uint16](mem, term, result)
	default:
		add[uint8](mem, term, result)
	}
}

//go:nocheckptr
func add[T uint8 | uint16 | uint32 | uint64](mem, term, result uintptr) {
	old := *(*T)(unsafe.Add(nil, mem))
	*(*T)(unsafe.Add(nil, mem)) = old + *(*T)(unsafe.Add(nil, term))
	*(*T)(unsafe.Add(nil, result)) = old
}
