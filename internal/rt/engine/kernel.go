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
	return mustMap(mmap(0, size, unix.PROT_READ|unix.PROT_WRITE, flags, fd, offset))
}

func mmap(at uintptr, size, access, flags, fd, offset int) (uintptr, syscall.Errno) {
	addr, _, errno := syscall.RawSyscall6(unix.SYS_MMAP, at, uintptr(size), uintptr(access), uintptr(flags), uintptr(fd), uintptr(offset))
	return addr, errno
}

// mustMap returns the address of a mapping, or ends the process if the kernel has refused it.
func mustMap(addr uintptr, errno syscall.Errno) uintptr {
	switch {
	case errno == 0:
	case errno != unix.ENOMEM:
		die("tutti: cannot map shared memory: the program has closed Tutti's descriptor, or the kernel refuses\n")
	case softLimit(unix.RLIMIT_AS) != unix.RLIM_INFINITY && softLimit(unix.RLIMIT_DATA) != unix.RLIM_INFINITY:
		die("tutti: no memory for messages is left within this rank's limits: raise ulimit -v and ulimit -d\n")
	case softLimit(unix.RLIMIT_AS) != unix.RLIM_INFINITY:
		die("tutti: no memory for messages is left within this rank's limit on address space: raise ulimit -v\n")
	case softLimit(unix.RLIMIT_DATA) != unix.RLIM_INFINITY:
		die("tutti: no memory for messages is left within this rank's limit on data: raise ulimit -d\n")
	default:
		die("tutti: out of memory, or of mappings (see vm.max_map_count)\n")
	}
	return addr
}

// softLimit returns the limit in force on a resource.
//
//go:nosplit
//go:norace
//go:nocheckptr
func softLimit(resource uintptr) uint64 {
	var limit syscall.Rlimit
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRLIMIT64, 0, resource, 0, uintptr(unsafe.Pointer(&limit)), 0, 0)
	return limit.Cur
}

func unmapMemory(addr uintptr, size int) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_MUNMAP, addr, uintptr(size), 0, 0, 0, 0)
}

// advise is madvise, for advice that only saves time or memory.
func advise(addr uintptr, size int, advice uintptr) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_MADVISE, addr, uintptr(size), advice, 0, 0, 0)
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
