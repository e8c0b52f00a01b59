// Package shm sets up the memory that the ranks of a node share. Start at Share.
//
// The memory is a memfd, or several under ulimit -f, so its size does not depend on /dev/shm and it
// vanishes with its last user. The first rank makes it and passes it to the others over a Unix
// socket, whose abstract name is the only thing that goes through the launcher.
package shm

import (
	"fmt"
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/machine"
)

// EngineOffset is where the engines' part of the file starts.
const EngineOffset = 64 << 10

// header is the start of the file, where the ranks count themselves and their CPUs, and allocate
// blocks.
type header struct {
	present atomic.Int32
	cpus    atomic.Int32 // set by the last rank to come; a futex word
	allowed [unsafe.Sizeof(unix.CPUSet{}) / 8]atomic.Uint64
	end     atomic.Int64  // the end of the reserved blocks, or 0 before the first
	ipc     atomic.Uint64 // the IPC namespace of the blocks that are System V segments, or 0 before the first
}

// CountCPUs waits for all the node's ranks to call it, and returns how many CPUs
// they have between them, by their affinity masks and the cgroup's quota.
func CountCPUs(fd, ranks int) (cpus int, err error) {
	var mine unix.CPUSet
	if err := unix.SchedGetaffinity(0, &mine); err != nil {
		return 0, fmt.Errorf("read the CPU mask: %w", err)
	}
	err = withHeader(fd, func(h *header) {
		for i, word := range mine {
			h.allowed[i].Or(uint64(word))
		}
		if int(h.present.Add(1)) == ranks {
			h.cpus.Store(int32(h.count(ranks)))
			futex(&h.cpus, futexWake, math.MaxInt32)
		}
		for h.cpus.Load() == 0 {
			futex(&h.cpus, futexWait, 0)
		}
		cpus = int(h.cpus.Load())
	})
	if err != nil {
		return 0, fmt.Errorf("map shared memory: %w", err)
	}
	return cpus, nil
}

func (h *header) count(ranks int) int {
	n := 0
	for i := range h.allowed {
		n += bits.OnesCount64(h.allowed[i].Load())
	}
	if ranks == 1 { // no quota can oversubscribe a single rank
		return n
	}
	if quota := machine.QuotaCPUs(); quota > 0 {
		return min(n, quota)
	}
	return n
}

const (
	futexWait = 0
	futexWake = 1
)

func futex(word *atomic.Int32, op, value uintptr) {
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), op, value, 0, 0, 0)
}
