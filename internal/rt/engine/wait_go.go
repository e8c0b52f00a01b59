package engine

import (
	"context"
	"sync"
	"time"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// Wait waits in ordinary Go until the goal is met, ctx ends or the engine is halted.
func (e *Engine) Wait(ctx context.Context, goal Goal) error {
	if goal.met(e) {
		return nil
	}
	w := waiter{engine: e, goal: goal, cancellable: ctx.Done() != nil}
	if e.Profile.On() {
		w.call = e.Profile.beginWait(goal.request.Ptr())
	}
	e.waiters++
	defer func() { e.waiters-- }()
	var err error
	for err == nil {
		next := w.next()
		if next == goalMet {
			break
		}
		switch {
		case e.halted != nil: // by another caller, while this one had handed the lock over
		case next == mustCheckContext:
		case next == mustRunOperator:
			w.leave()
			e.runOperator()
		case next == mustYield:
			e.Unlock()
			e.Yield()
			e.Lock()
		case e.Goroutines && !w.poller:
			w.park(ctx)
		default:
			w.sleep(ctx)
			e.WaitRecord.serveStall()
		}
		err = e.halted
		if err == nil && !goal.met(e) {
			err = ctx.Err()
		}
	}
	if w.sleeper != 0 {
		w.afterSleep()
	}
	w.leave()
	return err
}

// WaitUpTo is Wait, but may return after limit with the goal not met. Until then the rank does not count as stuck.
func (e *Engine) WaitUpTo(goal Goal, limit time.Duration) error {
	// Setting a timer wakes a thread of Go's, which a short wait is spared.
	for end := sys.Nanotime() + minSpinBudget; !goal.met(e) && !e.Contended() && sys.Nanotime() < end; {
		if err := e.Progress(); err != nil {
			return err
		}
	}
	if goal.met(e) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	e.WaitRecord.timedWaits++
	_ = e.Wait(ctx, goal) // its only other error is the context's
	e.WaitRecord.timedWaits--
	return e.halted
}

// Progress advances everything once, users' operators included.
func (e *Engine) Progress() error {
	e.waiters++
	defer func() { e.waiters-- }()
	e.Poll()
	return e.halted
}

var channels = sync.Pool{New: func() any { return new(make(chan struct{}, 1)) }}

// park sleeps in Go's scheduler.
func (w *waiter) park(ctx context.Context) {
	c, x := channels.Get().(*chan struct{}), w.sleeper.Ptr()
	x.channel = raw.RefTo(c)
	w.engine.Unlock()
	select {
	case <-*c:
	case <-ctx.Done():
	}
	w.engine.Lock()
	x.channel = 0
	if len(*c) > 0 {
		<-*c
	}
	channels.Put(c)
}

// sleep sleeps in the kernel.
func (w *waiter) sleep(ctx context.Context) {
	e, x := w.engine, w.sleeper.Ptr()
	if w.poller {
		e.WaitRecord.beforeSleep(w)
	}
	onDoorbell := e.Node.PrepareSleep(e.Net.conns.Descriptors())
	e.Unlock()
	defer e.Lock()
	if ctx.Done() != nil {
		interrupted := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			e.sleepers.interrupt(x)
			close(interrupted)
		})
		defer func() {
			if !stop() {
				<-interrupted
			}
		}()
	}
	if w.poller {
		onDoorbell.Block(w.sleepLimit)
	} else {
		sys.BlockOnFutex(&x.futex, 1, 0)
	}
}

// beforeSleep writes the wait record for a poller in ordinary Go, whose binding is asked for the call only now.
func (rec *WaitRecorder) beforeSleep(w *waiter) {
	e, page := rec.engine, rec.page.Ptr()
	if page == nil {
		return
	}
	if rec.stale(w) {
		call, stack := waitstate.Call{}, ""
		if !page.Leaving {
			call, stack = rec.currentCall()
		}
		rec.write(w, call, stack)
	}
	if e.Goroutines && page.Inquired() {
		page.AnswerForGoroutines()
	}
	rec.publish(w)
}

// ExitRecord returns the address of the rank's waitstate.Exit, or 0.
func (rec *WaitRecorder) ExitRecord() uintptr {
	if rec.page == 0 {
		return 0
	}
	return raw.Addr(&rec.page.Ptr().Exit)
}

// NameComm gives the launcher a communicator's name. It takes the lock itself.
func (rec *WaitRecorder) NameComm(c *Comm, name string) {
	if page := rec.page.Ptr(); page != nil && rec.engine.Enter() == nil {
		page.NameComm(c.Context, name)
		rec.engine.Unlock()
	}
}
