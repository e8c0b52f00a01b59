package rma

import (
	"context"
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/rt/window"
)

// A rank's use of the window's rmaop.GlobalLock, which MPI_Win_lock_all and exclusive locks take. The rank holds it
// once, however many of its epochs use it. The caller of each function here holds the engine's lock.

// joinGlobal adds a user of the global lock, and waits for the lock if the rank has no lease on it in that mode.
func (w *Window) joinGlobal(mode rmaop.Mode, caller uintptr) error {
	for w.Global.Pending {
		if err := w.Engine.Wait(context.Background(), w.Engine.NextEvent()); err != nil {
			return err
		}
	}
	if w.TryJoinGlobal(mode) {
		return nil
	}
	grant, err := w.requestGlobal(mode, caller)
	if err != nil {
		return err
	}
	return w.awaitGlobal(grant, caller)
}

// requestGlobal asks for the global lock, which has no users in this rank. It returns the
// receive of the grant, or nil if the rank has got the lock at once. awaitGlobal must follow.
func (w *Window) requestGlobal(mode rmaop.Mode, caller uintptr) (*engine.Request, error) {
	w.Global = window.GlobalLockUse{Mode: mode, Users: 1, Pending: true}
	if err := w.releaseIdleLease(); err != nil { // any lease is for the other mode
		return nil, err
	}
	w.Lease().Begin()
	return w.requestLock(&w.targets[0], mode, caller)
}

// awaitGlobal waits for the grant that requestGlobal has returned, and then wakes the other threads that want the lock.
func (w *Window) awaitGlobal(grant *engine.Request, caller uintptr) (err error) {
	if grant != nil {
		periods := 1
		if w.Locks > 1 { // the holders may well be waiting for a shared lock that this rank has
			periods = 0
		}
		err = w.awaitOrBypass(grant, &w.targets[0], w.Global.Mode, periods, caller)
	}
	w.Global.Pending = false
	w.Engine.SignalEvent()
	return err
}

// leaveGlobal removes a user of the global lock. The last one releases the lock if the lease has been recalled.
func (w *Window) leaveGlobal() error {
	if w.TryLeaveGlobal() {
		return nil
	}
	w.Global.Users = 0
	return w.releaseGlobal()
}

func (w *Window) releaseIdleLease() error {
	if w.Lease().Resume() {
		return w.releaseGlobal()
	}
	return nil
}

func (w *Window) releaseGlobal() (err error) {
	q := engine.LockRequest{Code: rmaop.ReleaseLock, Mode: w.Global.Mode}
	w.Lease().End()
	if root := &w.targets[0]; root.Route == window.Network {
		w.Engine.RMA.SendLockRequest(&w.Local.Comm, 0, root.slot, q)
	} else {
		_, err = w.changeOnNode(root, q)
	}
	return err
}

// closeGlobal ends the rank's use of the global lock, before the window is freed. It makes sure that
// no request from this rank reaches rank 0 afterwards, and that a late recall touches no shared memory.
func (w *Window) closeGlobal(caller uintptr) error {
	root := &w.targets[0]
	if root.Route != window.Network || w.Global == (window.GlobalLockUse{}) { // the rank has sent no request
		return nil
	}
	if err := w.releaseIdleLease(); err != nil {
		return err
	}
	w.Local.Global = 0
	w.Global = window.GlobalLockUse{}
	w.contact(root)
	w.requestAck(root, rmaop.NoOp, nil, caller)
	return w.awaitReplies(root.outstanding, root.outstanding.requested())
}

// acquireExclusive takes the global lock as SomeExclusive, and a target's lock as Exclusive.
//
// Until it has both, the rank holds no lock as the program sees it, so it must not keep other ranks from theirs. It therefore
// holds either one only for a time while it waits for the other. Now and then that time doubles, so that the rank does not starve.
func (w *Window) acquireExclusive(t *target, caller uintptr) error {
	if err := w.joinGlobal(rmaop.SomeExclusive, caller); err != nil {
		return err
	}
	for attempt := uint(1); ; attempt++ {
		periods := 1
		if bits.OnesCount(attempt) == 1 {
			periods = int(attempt)
		}
		both, err := w.addTargetLock(t, periods, caller)
		if err == nil && !both {
			both, err = w.addGlobalLock(t, periods, caller)
		}
		if both || err != nil {
			return err
		}
	}
}

// addTargetLock waits for a target's lock while the rank has the global lock. After so many periods it leaves the global lock, and waits on.
func (w *Window) addTargetLock(t *target, periods int, caller uintptr) (both bool, err error) {
	grant, err := w.requestLock(t, rmaop.Exclusive, caller)
	if grant == nil {
		return true, err
	}
	both, err = w.awaitGrant(grant, periods)
	if err == nil && !both {
		err = w.leaveGlobal()
	}
	if err != nil {
		return false, err
	}
	return both, w.waitAll(grant)
}

// addGlobalLock waits for the global lock while the rank has a target's lock. After so many periods it releases the target's lock, and waits on.
func (w *Window) addGlobalLock(t *target, periods int, caller uintptr) (both bool, err error) {
	if w.TryJoinGlobal(rmaop.SomeExclusive) {
		return true, nil
	}
	if w.Global.Pending { // another thread is waiting for it
		if err := w.release(t, caller); err != nil {
			return false, err
		}
		return false, w.joinGlobal(rmaop.SomeExclusive, caller)
	}
	grant, err := w.requestGlobal(rmaop.SomeExclusive, caller)
	both = grant == nil
	if err == nil && !both {
		both, err = w.awaitGrant(grant, periods)
	}
	if err == nil && !both {
		err = w.release(t, caller)
	}
	if err != nil {
		return false, err
	}
	return both, w.awaitGlobal(grant, caller)
}
