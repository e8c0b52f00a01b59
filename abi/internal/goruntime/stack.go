package goruntime

import (
	"sync"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// goroutine is the start of runtime.g, the runtime's descriptor of a goroutine.
type goroutine struct {
	low, high uintptr // the bounds of its stack
	limit     uintptr // a function that would pass this asks the runtime for more stack
	// Among these are its saved stack and frame pointers, and the list of its deferred calls.
	rest [16]uintptr
}

// moved holds the descriptors of the goroutines that are on stacks from MoveStack.
var moved sync.Map

// MoveStack moves the calling goroutine to the memory from low to high, permanently. The runtime can neither grow nor
// free that stack, so the goroutine must never end, and GODEBUG must have gcshrinkstackoff=1. It is meant for the
// goroutine that the runtime keeps for a C thread's calls, while that has only the frames of one call.
//
// The runtime gives such a goroutine to another thread once its own has ended. So
// MoveStack returns the high end of the stack that it has left if that too came
// from MoveStack, and otherwise 0.
func MoveStack(low, high uintptr) (left uintptr) {
	g := current()
	_, again := moved.Swap(g, nil)
	if again {
		left = raw.At[goroutine](g).high
	}
	move(raw.At[goroutine](g), low, high)
	return left
}

// move has no stack check and calls no function that has one. So the goroutine is not
// stopped in it, and the collector sees the stack either before or after.
//
//go:nosplit
//go:noinline
//go:norace
//go:nocheckptr
func move(g *goroutine, low, high uintptr) {
	// Any word that lies within the old stack is taken for a pointer into it.
	shift := high - g.high
	size := g.high - g.low
	for at := stackPointer(); at < g.high; at += 8 {
		word := *raw.At[uintptr](at)
		if word-g.low < size {
			word += shift
		}
		*raw.At[uintptr](at + shift) = word
	}
	for i := range g.rest {
		if g.rest[i]-g.low < size {
			g.rest[i] += shift
		}
	}
	// This also drops a preemption request that is pending in limit. The runtime repeats those.
	g.low, g.high, g.limit = low, high, low+runtimeReserve
	shiftStack(shift)
}

// runtimeReserve is more than the runtime keeps below a stack's limit, for functions without a check.
const runtimeReserve = 4096

// current returns the address of the calling goroutine's descriptor.
func current() uintptr

// stackPointer returns an address below all of the caller's frame.
func stackPointer() uintptr

// shiftStack adds to the caller's stack and frame pointers.
func shiftStack(by uintptr)
