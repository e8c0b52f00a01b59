package sys

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// MaxPageSize is the largest page size of the supported machines.
const MaxPageSize = 64 << 10

// PageSize is the page size of this machine.
var PageSize = syscall.Getpagesize()

// Map maps size bytes of fd, or private zeroes if fd is -1. It ends the process if the kernel refuses.
func Map(fd, offset, size int) uintptr {
	flags := unix.MAP_SHARED
	if fd < 0 {
		flags = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
	}
	return MustMap(Mmap(0, size, unix.PROT_READ|unix.PROT_WRITE, flags, fd, offset))
}

// Mmap is mmap.
func Mmap(at uintptr, size, access, flags, fd, offset int) (uintptr, syscall.Errno) {
	addr, _, errno := syscall.RawSyscall6(unix.SYS_MMAP, at, uintptr(size), uintptr(access), uintptr(flags), uintptr(fd), uintptr(offset))
	return addr, errno
}

// MustMap returns the address of a mapping, or ends the process if the kernel has refused it.
func MustMap(addr uintptr, errno syscall.Errno) uintptr {
	switch {
	case errno == 0:
	case errno != unix.ENOMEM:
		Die("tutti: cannot map shared memory: the program has closed Tutti's descriptor, or the kernel refuses\n")
	case SoftLimit(unix.RLIMIT_AS) != unix.RLIM_INFINITY && SoftLimit(unix.RLIMIT_DATA) != unix.RLIM_INFINITY:
		Die("tutti: no memory for messages is left within this rank's limits: raise ulimit -v and ulimit -d\n")
	case SoftLimit(unix.RLIMIT_AS) != unix.RLIM_INFINITY:
		Die("tutti: no memory for messages is left within this rank's limit on address space: raise ulimit -v\n")
	case SoftLimit(unix.RLIMIT_DATA) != unix.RLIM_INFINITY:
		Die("tutti: no memory for messages is left within this rank's limit on data: raise ulimit -d\n")
	default:
		Die("tutti: out of memory, or of mappings (see vm.max_map_count)\n")
	}
	return addr
}

// Unmap is munmap.
func Unmap(addr uintptr, size int) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_MUNMAP, addr, uintptr(size), 0, 0, 0, 0)
}

// Advise is madvise, for advice that only saves time or memory.
func Advise(addr uintptr, size int, advice uintptr) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_MADVISE, addr, uintptr(size), advice, 0, 0, 0)
}
