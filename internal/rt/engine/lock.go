package engine

import "github.com/tutti-mpi/tutti/internal/rt/cpu"

// Lock takes the engine's lock.
func (e *Engine) Lock() {
	if e.threaded && !e.lock.CompareAndSwap(0, 1) {
		e.contend()
	}
}

// Threaded reports whether the lock does anything, so that any goroutine may use the engine.
func (e *Engine) Threaded() bool { return e.threaded }

// Unlock releases the engine's lock.
func (e *Engine) Unlock() {
	if e.threaded {
		cpu.Release(&e.lock)
	}
}

// contend spins and yields, since the holder never sleeps. It is not inlined so
// that its callers stay small.
//
//go:noinline
func (e *Engine) contend() {
	e.contenders.Add(1)
	for tries := 1; e.lock.Load() != 0 || !e.lock.CompareAndSwap(0, 1); tries++ {
		e.backOff(tries)
	}
	e.contenders.Add(-1)
}

// share lets another caller in. A spinning waiter keeps the lock until one asks
// for it, so that a lone thread pays for the lock only once a call.
func (e *Engine) share() {
	e.lock.Store(0)
	for tries := 1; e.lock.Load() == 0 && e.contenders.Load() > 0; tries++ {
		e.backOff(tries)
	}
	e.Lock()
}

func (e *Engine) backOff(tries int) {
	if tries%64 == 0 {
		e.yield()
	} else {
		cpu.Pause()
	}
}

// yield offers the CPU to whatever else wants it.
func (e *Engine) yield() {
	if e.goroutines {
		yieldGoroutine()
	}
	yieldThread()
}
