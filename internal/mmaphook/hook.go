//go:build !cgo && (amd64 || arm64)

package mmaphook

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/sys"

	"github.com/tutti-mpi/tutti/internal/toolchain"
)

// The tables get addresses in this range, which lies far from the program and from what the kernel chooses.
const tablesStart, tablesEnd = 4 << 30, 8 << 30

const (
	// minTable is the size from which a reservation is left out.
	minTable = 64 << 20
	// minThreads is a ulimit -u under which the runtime cannot be sure to reach main.
	minThreads = 10
)

var nextTable uintptr = tablesStart

// mmap returns an address or an error number. It runs on the system stack, at first before
// the runtime has a heap. The runtime reserves its tables while it has only one thread.
// An untested runtime may use its reservations in another way, so it gets real ones.
func mmap(addr, size, access, flags, fd, offset uintptr) uintptr {
	if toolchain.Tested && access == unix.PROT_NONE && addr == 0 && size >= minTable && nextTable+size <= tablesEnd {
		checkThreads()
		nextTable += size
		return nextTable - size
	}
	if flags&unix.MAP_FIXED == 0 && addr+size > tablesStart && addr < tablesEnd {
		addr = 0 // the runtime then tries another place for its heap
	}
	addr, _, errno := syscall.RawSyscall6(unix.SYS_MMAP, addr, size, access, flags, fd, offset)
	switch {
	case errno == 0:
		return addr
	case errno == unix.ENOMEM && access != unix.PROT_NONE && sys.SoftLimit(unix.RLIMIT_DATA) < sys.SoftLimit(unix.RLIMIT_AS):
		sys.Die("tutti: the limit on data leaves this command too little memory: raise ulimit -d\n")
	case errno == unix.ENOMEM && sys.SoftLimit(unix.RLIMIT_AS) != unix.RLIM_INFINITY:
		sys.Die("tutti: the limit on address space leaves this command too little memory: raise ulimit -v\n")
	}
	return uintptr(errno)
}

func checkThreads() {
	user, _, _ := syscall.RawSyscall6(unix.SYS_GETUID, 0, 0, 0, 0, 0, 0)
	if user != 0 && sys.SoftLimit(unix.RLIMIT_NPROC) < minThreads { // root is exempt
		sys.Die("tutti: the limit on processes leaves this command too few threads: raise ulimit -u\n")
	}
}
