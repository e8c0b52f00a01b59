// Package lock is the engine's lock: a spin lock that costs nothing until a second thread can call.
package lock

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// Mutex is the lock. Contenders spin and yield, since its holder sleeps only briefly, for a mailbox's progress thread.
type Mutex struct {
	word       atomic.Uint32
	contenders atomic.Int32
	threaded   bool
	// Goroutines says that the callers are goroutines, never C threads.
	Goroutines bool
}

// Threaded reports whether the lock does anything, so that any thread may call.
func (m *Mutex) Threaded() bool { return m.threaded }

// AllowOverlap turns the lock on. The caller does not hold it.
func (m *Mutex) AllowOverlap() {
	if !m.threaded { // once it is set, other threads read it
		m.threaded = true
	}
}

// AllowOverlapLocked turns the lock on, for a caller that is between Lock and Unlock.
func (m *Mutex) AllowOverlapLocked() {
	if !m.threaded {
		m.word.Store(1)
		m.threaded = true
	}
}

// Lock takes the lock.
func (m *Mutex) Lock() {
	if m.threaded && !m.word.CompareAndSwap(0, 1) {
		m.contend()
	}
}

// Unlock releases the lock.
func (m *Mutex) Unlock() {
	if m.threaded {
		cpu.Release(&m.word)
	}
}

// contend is not inlined, so that the callers of Lock stay small.
//
//go:noinline
func (m *Mutex) contend() {
	m.contenders.Add(1)
	for tries := 1; m.word.Load() != 0 || !m.word.CompareAndSwap(0, 1); tries++ {
		m.backOff(tries)
	}
	m.contenders.Add(-1)
}

// Contended reports whether another caller wants the lock.
func (m *Mutex) Contended() bool { return m.contenders.Load() > 0 }

// HandOver lets a contender take the lock, and then takes it back. A spinning waiter
// keeps the lock until it is contended, so that a lone thread locks only once a call.
func (m *Mutex) HandOver() {
	m.word.Store(0)
	for tries := 1; m.word.Load() == 0 && m.Contended(); tries++ {
		m.backOff(tries)
	}
	m.Lock()
}

func (m *Mutex) backOff(tries int) {
	if tries%64 == 0 {
		m.Yield()
	} else {
		cpu.Pause()
	}
}

// Yield offers the CPU to other goroutines and threads. It does not release the lock.
func (m *Mutex) Yield() {
	if m.Goroutines {
		sys.YieldGoroutine()
	}
	sys.Yield()
}
