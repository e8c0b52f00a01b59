//go:build amd64 && !go1.27

package cpu

import "unsafe"

// A normal call into Go assembly reloads R14 from thread-local storage, which
// crashes a thread that never entered Go. These words hold the addresses of
// routines that use Go's register convention, so that each is a func value's
// target. The audit allows indirect calls in this package alone.
var pauseCode, fetchCode, ownCode, ticksCode, settleCode, numberCode uintptr

// Pause tells the core that the caller is spinning.
//
//go:noinline
func Pause() {
	f := unsafe.Pointer(&pauseCode)
	(*(*func())(unsafe.Pointer(&f)))()
}

// Fetch starts to fetch n > 0 cache lines that the caller is about to read.
//
//go:noinline
func Fetch(addr uintptr, n int) {
	f := unsafe.Pointer(&fetchCode)
	(*(*func(uintptr, int))(unsafe.Pointer(&f)))(addr, n)
}

// Own starts to fetch n > 0 cache lines that the caller is about to write.
//
//go:noinline
func Own(addr uintptr, n int) {
	f := unsafe.Pointer(&ownCode)
	(*(*func(uintptr, int))(unsafe.Pointer(&f)))(addr, n)
}

// Ticks returns a count that grows by two or three every nanosecond, the same in all processes.
//
//go:noinline
func Ticks() uint64 {
	f := unsafe.Pointer(&ticksCode)
	return (*(*func() uint64)(unsafe.Pointer(&f)))()
}

// Settle waits until the caller's stores have been made, so that Ticks can time them.
//
//go:noinline
func Settle() {
	f := unsafe.Pointer(&settleCode)
	(*(*func())(unsafe.Pointer(&f)))()
}

// Some virtual machines hide the instruction.
var hasRDTSCP = detectRDTSCP()

func detectRDTSCP() bool

// Number returns that of the CPU that the caller is on, or Unnumbered.
//
//go:noinline
func Number() int {
	if !hasRDTSCP {
		return Unnumbered
	}
	f := unsafe.Pointer(&numberCode)
	return (*(*func() int)(unsafe.Pointer(&f)))()
}
