package rmaop

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// Mutex is a mutex in memory that processes share. Its holder never waits for another rank's MPI call.
type Mutex struct{ word atomic.Uint32 }

// The states of a Mutex.
const (
	free = iota
	held
	contended // held, and a thread may be asleep on it
)

const mutexSpins = 200

// Try takes the mutex, unless it stays held for some microseconds.
func (m *Mutex) Try() bool { return m.word.CompareAndSwap(free, held) || m.spin() }

// TryOnce takes the mutex if it is free.
func (m *Mutex) TryOnce() bool { return m.word.CompareAndSwap(free, held) }

//go:noinline
func (m *Mutex) spin() bool {
	for range mutexSpins {
		cpu.Pause()
		if m.word.Load() == free && m.word.CompareAndSwap(free, held) {
			return true
		}
	}
	return false
}

// Unlock releases the mutex. On amd64 it is also a full memory barrier.
func (m *Mutex) Unlock() {
	if m.word.Swap(free) == contended {
		sys.FutexWake(&m.word)
	}
}
