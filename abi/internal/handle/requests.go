package handle

import (
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// lastDone is the index at which FindDone last found a request. The engine's lock guards it.
var lastDone int

// FindDone returns the index of a request that is complete and still active in a long array of n handles, or -1. It
// starts where it last found one, so that a loop of MPI_Waitany is not quadratic. The caller holds the engine's lock.
func FindDone(e *engine.Engine, array uintptr, n int) int {
	if i := findDone(e, array, n); i >= 0 {
		return i
	}
	e.AdvanceFor(n)
	return findDone(e, array, n)
}

func findDone(e *engine.Engine, array uintptr, n int) int {
	i := lastDone % n
	for range n {
		r := e.Request(raw.Index[Handle](array, i).RequestID())
		if r != nil && r.Active() && r.Done() {
			lastDone = i
			return i
		}
		i++
		if i == n {
			i = 0
		}
	}
	return -1
}
