package rma

import (
	"context"

	"github.com/tutti-mpi/tutti/internal/engine"
	"github.com/tutti-mpi/tutti/internal/exposed"
)

// A lock's state is in its node's memory. Whoever cannot have it at once waits for a message, so sleeps
// as in any other call, and shows in a hang report. What is here wants the engine's lock.

func (w *Window) take(rank int, exclusive bool, caller uintptr) error {
	t, granted := &w.targets[rank], false
	if t.hold = taking; t.route == far {
		verb := exposed.LockShared
		if exclusive {
			verb = exposed.Lock
		}
		w.e.SendOrder(&w.own.Comm, rank, t.slot, 0, &exposed.Order{Head: exposed.Head{Verb: verb}})
	} else {
		latch := &t.part.Control.Ptr().Latch
		latch.Guard.Lock()
		if granted = latch.Take(exclusive); !granted {
			latch.Join(w.Comm.Rank, len(w.targets), exclusive)
		}
		latch.Guard.Unlock()
	}
	if !granted {
		if err := w.finish(w.expect(rank, engine.GrantTag, caller)); err != nil {
			return err
		}
	}
	t.hold = taken
	return nil
}

// needLock takes a lock that has been deferred, or waits for the thread that is doing so.
func (w *Window) needLock(t *target, rank int, caller uintptr) error {
	if t.hold == deferred {
		defer w.e.Announce()
		return w.take(rank, false, caller)
	}
	for t.hold == taking {
		if err := w.e.Wait(context.Background(), w.e.NextEvent()); err != nil {
			return err
		}
	}
	return nil
}

// give lets go of a lock, if it has been taken. A far target's answer is left to settle.
func (w *Window) give(rank int, caller uintptr) error {
	t := &w.targets[rank]
	if t.hold != taken {
		fence()
		return nil
	}
	if t.route == far {
		f := w.flightTo(rank)
		err := w.land(f, f.lastBulk)
		if err == nil {
			w.ping(f, exposed.Unlock, nil, caller)
		}
		return err
	}
	latch := &t.part.Control.Ptr().Latch
	var next []int
	latch.Guard.Lock()
	latch.Give()
	for waiter := latch.Next(len(w.targets)); waiter >= 0; waiter = latch.Next(len(w.targets)) {
		next = append(next, waiter)
	}
	latch.Guard.Unlock()
	// They are waiting, so this is soon over. A message that was left to a later call could keep them for long.
	var grants []*engine.Request
	for _, waiter := range next {
		grants = append(grants, w.e.Grant(&w.own.Comm, waiter, rank))
	}
	return w.finish(grants...)
}
