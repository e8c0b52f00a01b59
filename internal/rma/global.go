package rma

import (
	"context"
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// A rank's use of the window's rmaop.GlobalLock. What is here wants the engine's lock.

// globalUse is what the rank's threads share about the global lock.
type globalUse struct {
	mode   rmaop.Mode // of the lease, if there is one
	users  int        // epochs that need it, and threads that are about to open one
	asking bool       // a thread waits for its grant
}

func (w *Window) lease() *rmaop.Lease { return w.own.Global.Ptr().Lease(w.own.Comm.Rank) }

// enterAtOnce adds a user, if the rank has the global lock in that mode. It keeps to the engine's dialect.
func (w *Window) enterAtOnce(mode rmaop.Mode) bool {
	g := &w.global
	if g.mode != mode || g.asking || g.users == 0 && !w.lease().Resume() {
		return false
	}
	g.users++
	return true
}

// leaveAtOnce takes a user away, unless the lock would have to be given back. It keeps to the engine's dialect.
func (w *Window) leaveAtOnce() bool {
	if w.global.users == 1 && !w.lease().Keep() {
		return false
	}
	w.global.users--
	return true
}

// enterGlobal adds a user, and waits for the global lock if need be.
func (w *Window) enterGlobal(mode rmaop.Mode, caller uintptr) error {
	for w.global.asking {
		if err := w.e.Wait(context.Background(), w.e.NextEvent()); err != nil {
			return err
		}
	}
	if w.enterAtOnce(mode) {
		return nil
	}
	grant, err := w.askGlobal(mode, caller)
	if err != nil {
		return err
	}
	return w.awaitGlobal(grant, caller)
}

// askGlobal is ask, for a rank whose lease has no users. It must be followed by awaitGlobal.
func (w *Window) askGlobal(mode rmaop.Mode, caller uintptr) (*engine.Request, error) {
	w.global = globalUse{mode: mode, users: 1, asking: true}
	if w.lease().Resume() { // it has the other mode
		if err := w.giveGlobal(); err != nil {
			return nil, err
		}
	}
	w.lease().Ask()
	return w.ask(0, mode, caller)
}

func (w *Window) awaitGlobal(grant *engine.Request, caller uintptr) (err error) {
	if grant != nil {
		periods := 1
		if w.locks > 1 { // the holders may well be waiting for a shared lock that this rank has
			periods = 0
		}
		err = w.awaitSharable(grant, 0, w.global.mode, periods, caller)
	}
	w.global.asking = false
	w.e.SignalEvent()
	return err
}

// leaveGlobal undoes enterGlobal.
func (w *Window) leaveGlobal() error {
	if w.leaveAtOnce() {
		return nil
	}
	w.global.users = 0
	return w.giveGlobal()
}

func (w *Window) giveGlobal() (err error) {
	q := engine.LockRequest{Verb: rmaop.ReleaseLock, Mode: w.global.mode}
	w.lease().End()
	if root := &w.targets[0]; root.route == far {
		w.e.SendLockRequest(&w.own.Comm, 0, root.slot, q, false)
	} else {
		_, err = w.change(0, q)
	}
	return err
}

// endGlobal is for a rank that is about to free the window. It sees to it that rank 0 gets no request of this rank's
// after that, and that a late recall touches no shared memory.
func (w *Window) endGlobal(caller uintptr) error {
	if w.targets[0].route != far || w.global.mode == rmaop.Shared { // that is no mode of the global lock, so it has never asked
		return nil
	}
	if w.lease().Resume() {
		if err := w.giveGlobal(); err != nil {
			return err
		}
	}
	w.own.Global, w.global = 0, globalUse{}
	f := w.flightTo(0)
	w.ping(f, rmaop.Keep, nil, caller)
	return w.land(f, f.issued())
}

// takeExclusive takes the global lock as SomeExclusive, and a target's as Exclusive.
//
// Until it has both, the rank holds no lock as the program sees it, so must not keep other ranks from theirs. It therefore
// holds either one only for a time while it waits for the other. Now and then that time doubles, so that the rank does not starve.
func (w *Window) takeExclusive(rank int, caller uintptr) error {
	if err := w.enterGlobal(rmaop.SomeExclusive, caller); err != nil {
		return err
	}
	for attempt := uint(1); ; attempt++ {
		periods := 1
		if bits.OnesCount(attempt) == 1 {
			periods = int(attempt)
		}
		both, err := w.addTargetLock(rank, periods, caller)
		if err == nil && !both {
			both, err = w.addGlobalLock(rank, periods, caller)
		}
		if both || err != nil {
			return err
		}
	}
}

// addTargetLock takes a target's lock, for a rank that has the global one. If that takes too long, it leaves the latter.
func (w *Window) addTargetLock(rank, periods int, caller uintptr) (both bool, err error) {
	grant, err := w.ask(rank, rmaop.Exclusive, caller)
	if grant == nil {
		return true, err
	}
	both, err = w.waitFor(grant, periods)
	if err == nil && !both {
		err = w.leaveGlobal()
	}
	if err != nil {
		return false, err
	}
	return both, w.finish(grant)
}

// addGlobalLock takes the global lock, for a rank that has a target's. If that takes too long, it gives the latter back.
func (w *Window) addGlobalLock(rank, periods int, caller uintptr) (both bool, err error) {
	if w.enterAtOnce(rmaop.SomeExclusive) {
		return true, nil
	}
	if w.global.asking { // another thread is waiting for it
		if err := w.give(rank, caller); err != nil {
			return false, err
		}
		return false, w.enterGlobal(rmaop.SomeExclusive, caller)
	}
	grant, err := w.askGlobal(rmaop.SomeExclusive, caller)
	both = grant == nil
	if err == nil && !both {
		both, err = w.waitFor(grant, periods)
	}
	if err == nil && !both {
		err = w.give(rank, caller)
	}
	if err != nil {
		return false, err
	}
	return both, w.awaitGlobal(grant, caller)
}
