// Package memory says how much memory a tool may use. It is apart from package machine, so that ranks do not load its libraries.
package memory

import (
	"cmp"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// Available returns the bytes that the host has available, or the limit of the process's cgroup if that is less, as Slurm and containers set.
func Available() (int64, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	info, err := proc.Meminfo()
	if err != nil {
		return 0, err
	}
	available := *cmp.Or(info.MemAvailableBytes, info.MemFreeBytes)
	if limit, err := memlimit.FromCgroup(); err == nil { // having no limit is an error too
		available = min(available, limit)
	}
	return int64(available), nil
}

// Usable returns the available bytes, or what ulimit -v leaves to this process if that is less.
func Usable() (int64, error) {
	available, err := Available()
	if err != nil {
		return 0, err
	}
	self, err := procfs.Self()
	if err != nil {
		return 0, err
	}
	stat, err := self.Stat()
	if err != nil {
		return 0, err
	}
	limit := sys.SoftLimit(unix.RLIMIT_AS)
	left := limit - min(limit, uint64(stat.VirtualMemory()))
	return int64(min(uint64(available), max(left, heapArena))), nil
}

// heapArena is less than the address space that Go has already reserved for its heap.
const heapArena = 32 << 20
