// Caller calls C functions through the gate while the collector runs all the time. Its argument
// says from which kind of stack: "goroutine" or "direct". It exits with the number of a failed check.
package main

/*
#cgo CFLAGS: -I${SRCDIR}/../../../../../abi/include -g -O0
#include <stdint.h>

uintptr_t weigh(), last_of(int, ...), misalignment(void), run_directly(), reenter(), run_on_new_thread(uintptr_t, uintptr_t);
void clobber(void);

static uintptr_t variadic(void) { return (uintptr_t)last_of; }
*/
import "C"

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/ccall"
)

var (
	weigh, lastOf, misalignment = uintptr(C.weigh), uintptr(C.variadic()), uintptr(C.misalignment)
	clobber                     = uintptr(C.clobber)
	runDirectly, reenter        = uintptr(C.run_directly), uintptr(C.reenter)

	// entry is the func value of checkInFrame if this run makes direct calls, and otherwise 0.
	entry uintptr
)

// check is restricted Go. It returns the number of the first check that fails, or 0.
//
//go:noinline
func check(nested bool) int32 {
	var args [ccall.MaxArgs]uintptr
	var want uintptr
	for i := range args {
		args[i] = uintptr(i+1)<<56 | uintptr(i)
		want = 31*want + args[i]
	}
	switch {
	case ccall.Call(weigh, args[:]...) != want:
		return 1
	case ccall.Call(lastOf, 8, 1, 2, 3, 4, 5, 6, 7, 88) != 88:
		return 2
	case withOneArg(misalignment) != 0 || withTwoArgs(misalignment) != 0:
		return 3
	case !zeroSurvives():
		return 4
	case nested:
		return 0
	case entry != 0 && ccall.Call(runDirectly, entry, 1) != 0:
		return 5
	case ccall.Call(reenter, 200) != 200:
		return 6
	}
	return 0
}

// The frames of these two functions differ by one word, so they reach the gate with both alignments of Go's stack.

//go:noinline
func withOneArg(function uintptr) uintptr { return ccall.Call(function, 1) }

//go:noinline
func withTwoArgs(function uintptr) uintptr { return ccall.Call(function, 1, 2) }

// zeroSurvives reports whether Go can still clear memory, which it does from a register, after a call.
//
//go:noinline
func zeroSurvives() bool {
	ccall.Call(clobber)
	var cleared [4]uintptr
	return isZero(&cleared)
}

//go:noinline
func isZero(words *[4]uintptr) bool { return words[0]|words[1]|words[2]|words[3] == 0 }

// frame is the start of the C library's struct frame.
type frame struct {
	_, code int32
	_, _    uintptr
	nested  uintptr
}

func checkInFrame(f *frame) bool {
	f.code = check(f.nested != 0)
	return true
}

// growStack makes the runtime move the goroutine's stack, and returns its argument.
//
//export growStack
func growStack(depth uintptr) uintptr {
	if depth == 0 {
		return 0
	}
	var filler [128]uintptr
	filler[depth%128] = 1
	return growStack(depth-1) + filler[depth%128]
}

var garbage []byte

func main() {
	if os.Args[1] == "direct" {
		f := checkInFrame
		entry = *(*uintptr)(unsafe.Pointer(&f))
	}
	var collections atomic.Int32
	go func() {
		for {
			garbage = make([]byte, 1<<16)
			runtime.GC()
			collections.Add(1)
		}
	}()
	for round := 0; round < 100 || collections.Load() < 100; round++ {
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() { // a new goroutine has a small stack
				if failed := run(); failed != 0 {
					os.Exit(10 + failed)
				}
			})
		}
		callers.Wait()
	}
}

func run() int {
	if entry != 0 {
		return int(C.run_on_new_thread(C.uintptr_t(entry), 0))
	}
	return int(check(false))
}
