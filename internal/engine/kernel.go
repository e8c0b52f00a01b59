package engine

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// System calls in the dialect. They go through package syscall, since x/sys
// reaches it through assembly.

const (
	futexWait = 0
	futexWake = 1
)

// futexSleep sleeps while *word is value, for at most limit nanoseconds if that is positive.
//
//go:nosplit
//go:norace
//go:nocheckptr
func futexSleep(word *atomic.Uint32, value uintptr, limit int64) {
	span, timeout := syscall.Timespec{Sec: limit / 1e9, Nsec: limit % 1e9}, uintptr(0)
	if limit > 0 {
		timeout = uintptr(unsafe.Pointer(&span))
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, value, timeout, 0, 0)
}

func futexWakeOne(word *atomic.Uint32) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, 1, 0, 0, 0)
}

func yieldThread() { _, _, _ = syscall.RawSyscall6(unix.SYS_SCHED_YIELD, 0, 0, 0, 0, 0, 0) }

func nanotime() int64 {
	var t syscall.Timespec
	_, _, _ = syscall.RawSyscall6(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&t)), 0, 0, 0, 0)
	return t.Sec*1e9 + t.Nsec
}

// mapMemory maps size bytes of fd, or private zeroes if fd is -1.
func mapMemory(fd, offset, size int) uintptr {
	flags := unix.MAP_SHARED
	if fd < 0 {
		flags = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
	}
	addr, _, errno := syscall.RawSyscall6(unix.SYS_MMAP, 0, uintptr(size),
		unix.PROT_READ|unix.PROT_WRITE, uintptr(flags), uintptr(fd), uintptr(offset))
	switch errno {
	case 0:
	case unix.ENOMEM:
		die("tutti: out of memory, or of address space (see ulimit -v)\n")
	default:
		die("tutti: cannot map shared memory: the program has closed Tutti's descriptor, or the kernel refuses\n")
	}
	return addr
}

func unmapMemory(addr uintptr, size int) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_MUNMAP, addr, uintptr(size), 0, 0, 0, 0)
}

// copyProcess makes the call, process_vm_readv or process_vm_writev, and reports whether all n bytes went.
func copyProcess(call uintptr, pid int32, here, there uintptr, n int) bool {
	local, remote := [2]uintptr{here, uintptr(n)}, [2]uintptr{there, uintptr(n)}
	got, _, errno := syscall.RawSyscall6(call, uintptr(pid),
		uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	return errno == 0 && int(got) == n
}

// die ends the process where no caller could be told. The launcher names the rank.
func die(message string) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, 2, uintptr(unsafe.Pointer(unsafe.StringData(message))), uintptr(len(message)), 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 1, 0, 0, 0, 0, 0)
}
