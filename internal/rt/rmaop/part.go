package rmaop

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Control is the state of one part that the ranks of its node share. The entries of its Lock follow it in memory.
type Control struct {
	// Mutex makes accumulates atomic. In a dynamic window it also keeps memory attached during an operation.
	Mutex Mutex
	// Detaches counts the calls of MPI_Win_detach, so that origins know when their cache of attached memory is stale.
	Detaches atomic.Uint32
	_        [120]byte
	Lock     Lock
}

// Part is one process's view of the memory that one rank exposes in a window.
type Part struct {
	Control raw.Ref[Control]
	Base    uintptr
	Size    int
	// The part of a dynamic window has no base or size, but a set of attached ranges, which the mutex protects.
	Dynamic  bool
	Attached RangeSet
}

// ScratchSize is the size of the scratch memory that Part.Apply needs.
const ScratchSize = reduce.SpareSize + MaxBytes

// Mutex returns the mutex that makes operations on the part atomic.
func (p *Part) Mutex() *Mutex { return &p.Control.Ptr().Mutex }

// NeedsMutex reports whether the mutex must be held from the call of Outside until the operation has been applied.
func (p *Part) NeedsMutex(o *Operation) bool { return o.Atomic || p.Dynamic }

// Outside returns the first of the operation's runs that does not lie within the part, or nil.
func (p *Part) Outside(o *Operation) *Run {
	for i := range int(o.Runs) {
		r := o.Run(i)
		if p.Dynamic && !p.Attached.covers(*r) || !p.Dynamic && (uint(r.At) > uint(p.Size) || r.Size > p.Size-r.At) {
			return r
		}
	}
	return nil
}

// Apply applies an operation that lies within the part. The bytes that it fetches go to result.
func (p *Part) Apply(o *Operation, result, scratch uintptr) {
	RaceSync()
	u := o.Update(result, scratch)
	if o.Code == Combine && o.Kernel.Split() { // an element may lie in two runs, so work on a packed copy
		packed := scratch + reduce.SpareSize
		p.applyToRuns(o, Update{Code: NoOp, Result: packed})
		u.Apply(packed)
		u = Update{Code: Replace, Data: packed}
	}
	p.applyToRuns(o, u)
	RaceSync()
}

// applyToRuns applies u to each of o's runs in turn, advancing through u's packed buffers.
func (p *Part) applyToRuns(o *Operation, u Update) {
	for i := range int(o.Runs) {
		r := o.Run(i)
		u.Size = r.Size
		u.Apply(p.Base + uintptr(r.At))
		u.Data += uintptr(r.Size)
		if u.Result != 0 {
			u.Result += uintptr(r.Size)
		}
	}
}
