package rmaop

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
)

// Mutex is a mutex in memory that processes share. Its holder waits for no MPI call.
type Mutex struct{ word atomic.Uint32 }

// What its word says.
const (
	free = iota
	held
	wanted // somebody may be asleep on it
)

const (
	guardSpins = 200
	futexWait  = 0
	futexWake  = 1
)

// Try takes the guard, unless it stays held for some microseconds.
func (g *Mutex) Try() bool { return g.word.CompareAndSwap(free, held) || g.spin() }

// TryOnce takes the guard, if it is free.
func (g *Mutex) TryOnce() bool { return g.word.CompareAndSwap(free, held) }

//go:noinline
func (g *Mutex) spin() bool {
	for range guardSpins {
		cpu.Pause()
		if g.word.Load() == free && g.word.CompareAndSwap(free, held) {
			return true
		}
	}
	return false
}

// Unlock releases the guard. On amd64 it is also a full fence.
func (g *Mutex) Unlock() {
	if g.word.Swap(free) == wanted {
		Wake(&g.word, 1)
	}
}

// Wake wakes up to n that sleep on a word.
//
//go:noinline
func Wake(word *atomic.Uint32, n uintptr) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, n, 0, 0, 0)
}
