package ccall

import (
	"sync"
	"unsafe"
)

// invokeCode is the address of a C function void(frame *) that makes the frame's call and stores
// its result. The assembly file of each architecture sets it.
var invokeCode uintptr

// wrapperCode is what SetWrapper was given, or 0.
var wrapperCode uintptr

// SetWrapper routes every Call through a C function, which gets the address of
//
//	struct { uintptr_t function, args[16], result; }
//
// and must make the call and store its result. The C library uses that to track when a thread
// leaves Go. SetWrapper must be called before any Call.
func SetWrapper(function uintptr) { wrapperCode = function }

// frames holds frames on the heap. A callback into Go may move the goroutine's stack during a call.
var frames = sync.Pool{New: func() any { return new(frame) }}

// callThroughCgo makes a call from a goroutine. The audit of direct calls trusts that they never reach it.
//
//go:noinline
func callThroughCgo(f *frame) uintptr {
	onHeap := frames.Get().(*frame)
	*onHeap = *f
	cgocall(f.invoke, unsafe.Pointer(onHeap))
	result := onHeap.result
	frames.Put(onHeap)
	return result
}

// cgocall is what the code that cgo generates calls. The runtime keeps it open to other packages.
//
//go:linkname cgocall runtime.cgocall
func cgocall(function uintptr, argument unsafe.Pointer) int32
