package rma

import (
	"time"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// Taking and giving back one lock: a target's, or the global one, whose rank is 0. A rank that cannot have it at once
// waits for a message, so sleeps as in any other call, and shows in a hang report. What is here wants the engine's lock.

// period is the unit of the waits after which a rank gives way to a possible deadlock: see rmaop.Lock.
const period = 250 * time.Millisecond

// change makes a change to a lock on this node, other than taking it, and returns the result of a bypass.
func (w *Window) change(rank int, q engine.LockRequest) (more int, err error) {
	_, more = w.e.ChangeLock(&w.own, w.targets[rank].part.Control.Ptr(), w.Comm.Rank, q)
	return more, w.sendGrants(rank, q)
}

// sendGrants tells the ranks that have a lock after a change to it. They are waiting, so this is soon over.
// A message that was left to a later call could keep them for long.
func (w *Window) sendGrants(rank int, q engine.LockRequest) error {
	control := w.targets[rank].part.Control.Ptr()
	var grants []*engine.Request
	for r := w.e.NextGrant(&w.own, control, rank, q); r != nil; r = w.e.NextGrant(&w.own, control, rank, q) {
		grants = append(grants, r)
	}
	return w.finish(grants...)
}

// ask asks for a lock. It returns the receive of the grant, or nil if the rank has the lock already.
func (w *Window) ask(rank int, mode rmaop.Mode, caller uintptr) (*engine.Request, error) {
	q, t := engine.LockRequest{Verb: rmaop.AcquireLock, Mode: mode, Number: rmaop.Local}, &w.targets[rank]
	if t.route == far {
		q.Number = w.slot
		w.e.SendLockRequest(&w.own.Comm, rank, t.slot, q, false)
		return w.expect(rank, q.GrantTag(), caller), nil
	}
	var grant *engine.Request
	granted, _ := w.e.ChangeLock(&w.own, t.part.Control.Ptr(), w.Comm.Rank, q)
	if !granted {
		grant = w.expect(rank, q.GrantTag(), caller) // before any wait, since its sender waits for that
	}
	if q.Global() { // there may be leases to recall
		return grant, w.sendGrants(rank, q)
	}
	return grant, nil
}

// waitFor waits for a grant for up to so many periods, and reports whether it has come.
func (w *Window) waitFor(grant *engine.Request, periods int) (bool, error) {
	if periods == 0 {
		return grant.Done(), nil
	}
	err := w.e.WaitUpTo(grant.Goal(), time.Duration(periods)*period)
	return grant.Done(), err
}

// awaitSharable waits for the grant of a mode that ranks can share, and starts a bypass when the lock allows, but not before so many periods.
func (w *Window) awaitSharable(grant *engine.Request, rank int, mode rmaop.Mode, periods int, caller uintptr) error {
	for waited := 0; ; {
		granted, err := w.waitFor(grant, periods)
		if err == nil && !granted {
			waited += periods
			periods, err = w.bypass(rank, engine.LockRequest{Verb: rmaop.BypassLock, Mode: mode, Number: waited}, caller)
		}
		if err != nil {
			return err
		}
		if granted || periods == 0 {
			return w.finish(grant)
		}
	}
}

// bypass returns the result of rmaop.Lock.Bypass.
func (w *Window) bypass(rank int, q engine.LockRequest, caller uintptr) (more int, err error) {
	t := &w.targets[rank]
	if t.route != far {
		return w.change(rank, q)
	}
	s := spaces.Get().(*space)
	defer spaces.Put(s)
	addr := raw.Addr(&s.result)
	answer := w.e.Begin(&w.own.Comm, &engine.Transfer{Mode: engine.Receive, Data: engine.Bytes(addr, 8), Rank: rank, Tag: engine.BypassTag, Caller: caller})
	w.e.SendLockRequest(&w.own.Comm, rank, t.slot, q, false)
	err = w.finish(answer)
	return *raw.At[int](addr), err
}

// takeShared takes a target's lock as Shared.
func (w *Window) takeShared(rank int, caller uintptr) error {
	grant, err := w.ask(rank, rmaop.Shared, caller)
	if grant == nil {
		return err
	}
	return w.awaitSharable(grant, rank, rmaop.Shared, 1, caller)
}

// give gives a target's lock back. The answer of one on another node is left to settle.
func (w *Window) give(rank int, caller uintptr) error {
	if w.targets[rank].route != far {
		_, err := w.change(rank, engine.LockRequest{Verb: rmaop.ReleaseLock})
		return err
	}
	f := w.flightTo(rank)
	err := w.land(f, f.lastBulk)
	if err == nil {
		w.ping(f, rmaop.ReleaseLock, nil, caller)
	}
	return err
}
