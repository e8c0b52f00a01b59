package engine

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	_ "unsafe" // for go:linkname

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Wait waits in ordinary Go until the goal is met, ctx ends or the engine is halted.
func (e *Engine) Wait(ctx context.Context, goal Goal) error {
	if e.met(goal) {
		return nil
	}
	w := wait{goal: goal, hurried: ctx.Done() != nil}
	if e.ledger != 0 {
		e.noteWait(&w)
	}
	e.waiters++
	defer func() { e.waiters-- }()
	var err error
	for next := e.climb(&w); next != arrived; next = e.climb(&w) {
		switch {
		case e.halted != nil: // by another caller, while this one shared the lock
		case next == mustCheck:
		case next == mustCallBack:
			e.leave(&w)
			e.callBack()
		case next == mustYield:
			e.Unlock()
			e.yield()
			e.Lock()
		case e.goroutines && !w.poller:
			e.park(ctx, w.sleeper.Ptr())
		default:
			e.note(&w)
			e.sleep(ctx, &w)
		}
		if err = e.halted; err == nil && !e.met(goal) {
			err = ctx.Err()
		}
		if err != nil {
			e.rise(&w)
			break
		}
	}
	e.leave(&w)
	return err
}

// Progress advances everything once, users' operators included.
func (e *Engine) Progress() error {
	e.waiters++
	defer func() { e.waiters-- }()
	for !e.Poll() && e.halted == nil {
		e.callBack()
	}
	return e.halted
}

var channels = sync.Pool{New: func() any { c := make(chan struct{}, 1); return &c }}

func (e *Engine) park(ctx context.Context, s *sleeper) {
	c := channels.Get().(*chan struct{})
	s.channel = raw.RefTo(c)
	e.Unlock()
	select {
	case <-*c:
	case <-ctx.Done():
	}
	e.Lock()
	s.channel = 0
	if len(*c) > 0 {
		<-*c
	}
	channels.Put(c)
}

// sleep sleeps in the kernel.
func (e *Engine) sleep(ctx context.Context, w *wait) {
	bell := w.poller && e.net.on // which another thread may change
	e.Unlock()
	defer e.Lock()
	if ctx.Done() != nil {
		rung, poller, s := make(chan struct{}), w.poller, w.sleeper.Ptr()
		stop := context.AfterFunc(ctx, func() {
			if poller {
				e.node.ring(e.node.own.Ptr())
			} else {
				s.private.Store(0)
				futexWakeOne(&s.private)
			}
			close(rung)
		})
		defer func() {
			if !stop() {
				<-rung
			}
		}()
	}
	if bell {
		e.blockOnBell(w.limit)
	} else {
		blockOn(w.sleeper.Ptr().word.Ptr(), 1, w.limit)
	}
}

// blockOn gives the goroutine's processor away before it sleeps. After a plain
// system call other goroutines could wait for it for up to 10 ms.
//
//go:nosplit
//go:norace
func blockOn(word *atomic.Uint32, value uintptr, limit int64) {
	entersyscallblock()
	futexSleep(word, value, limit)
	exitsyscall()
}

//go:nosplit
//go:norace
func (e *Engine) blockOnBell(limit int64) {
	entersyscallblock()
	e.sleepOnBell(limit)
	exitsyscall()
}

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// The dialect names these two, but reaches them only in an engine that serves
// goroutines, and such an engine gets no direct calls.

//go:noinline
func yieldGoroutine() { runtime.Gosched() }

//go:noinline
func wakeGoroutine(c *chan struct{}) { *c <- struct{}{} }
