package rma

import (
	"context"
	"time"

	"github.com/tutti-mpi/tutti/internal/engine"
	"github.com/tutti-mpi/tutti/internal/exposed"
)

// A lock's state is in its node's memory. Whoever cannot have it at once waits for a message, so sleeps
// as in any other call, and shows in a hang report. What is here wants the engine's lock.

// courtesy is how long a reader keeps its place behind a writer, so that readers who come and go cannot starve
// that. It may not do so for ever: the holders may be waiting for it, and MPI promises a lock that conflicts with none that is held.
const courtesy = 250 * time.Millisecond

func (w *Window) take(rank int, exclusive bool, caller uintptr) error {
	t, granted := &w.targets[rank], false
	if t.hold = taking; t.route == far {
		verb := exposed.LockShared
		if exclusive {
			verb = exposed.Lock
		}
		w.askFar(rank, verb)
	} else {
		latch := &t.part.Control.Ptr().Latch
		latch.Guard.Lock()
		if granted = latch.Take(exclusive); !granted {
			latch.Join(w.Comm.Rank, len(w.targets), exclusive)
		}
		latch.Guard.Unlock()
	}
	if !granted {
		if err := w.awaitGrant(rank, exclusive, caller); err != nil {
			return err
		}
	}
	t.hold = taken
	return nil
}

func (w *Window) askFar(rank int, verb exposed.Verb) {
	w.e.SendOrder(&w.own.Comm, rank, w.targets[rank].slot, 0, &exposed.Order{Head: exposed.Head{Verb: verb}})
}

func (w *Window) awaitGrant(rank int, exclusive bool, caller uintptr) (err error) {
	grant := w.expect(rank, engine.GrantTag, caller)
	if !exclusive {
		if err = w.e.WaitUpTo(grant.Goal(), courtesy); err == nil && !grant.Done() {
			err = w.overtake(rank)
		}
	}
	if err != nil {
		return err
	}
	return w.finish(grant)
}

func (w *Window) overtake(rank int) error {
	if w.targets[rank].route == far {
		w.askFar(rank, exposed.Overtake)
		return nil
	}
	return w.handOn(rank, func(l *exposed.Latch) { l.Overtake(w.Comm.Rank, len(w.targets)) })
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
	return w.handOn(rank, (*exposed.Latch).Give)
}

// handOn changes the lock of a rank on the node, and tells those who then have it.
func (w *Window) handOn(rank int, change func(*exposed.Latch)) error {
	latch := &w.targets[rank].part.Control.Ptr().Latch
	var next []int
	latch.Guard.Lock()
	change(latch)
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
