// Package sys makes system calls for restricted Go. They go through package
// syscall, because golang.org/x/sys reaches the kernel through assembly.
package sys

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	futexWait = 0
	futexWake = 1
)

// FutexWait sleeps while *word is value, for at most limit nanoseconds if that is positive.
//
//go:nosplit
//go:norace
//go:nocheckptr
func FutexWait(word *atomic.Uint32, value uint32, limit int64) {
	span, timeout := syscall.Timespec{Sec: limit / 1e9, Nsec: limit % 1e9}, uintptr(0)
	if limit > 0 {
		timeout = uintptr(unsafe.Pointer(&span))
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(value), timeout, 0, 0)
}

// FutexWake wakes one thread that sleeps on word.
func FutexWake(word *atomic.Uint32) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, 1, 0, 0, 0)
}

// FutexWakeAll wakes every thread that sleeps on word.
func FutexWakeAll(word *atomic.Uint32) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, 1<<31-1, 0, 0, 0)
}

// Yield is sched_yield.
func Yield() { _, _, _ = syscall.RawSyscall6(unix.SYS_SCHED_YIELD, 0, 0, 0, 0, 0, 0) }

// Nanotime reads the monotonic clock.
func Nanotime() int64 {
	var t syscall.Timespec
	_, _, _ = syscall.RawSyscall6(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&t)), 0, 0, 0, 0)
	return t.Sec*1e9 + t.Nsec
}

// SoftLimit returns the limit in force on a resource.
//
//go:nosplit
//go:norace
//go:nocheckptr
func SoftLimit(resource uintptr) uint64 {
	var limit syscall.Rlimit
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRLIMIT64, 0, resource, 0, uintptr(unsafe.Pointer(&limit)), 0, 0)
	return limit.Cur
}

// Die prints a message and ends the process, where no caller could be given an error. The launcher names the rank.
func Die(message string) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, 2, uintptr(unsafe.Pointer(unsafe.StringData(message))), uintptr(len(message)), 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 1, 0, 0, 0, 0, 0)
}
