package rma

import (
	"time"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/rt/window"
)

// Acquiring and releasing one window lock: a target's, or the global lock, whose target is rank 0. A rank that cannot
// have a lock at once waits for a grant message, so it sleeps as in any other call, and shows in a hang report.
// The caller of each function here holds the engine's lock.

// period is the unit of the timeouts after which a waiter acts against a possible deadlock: see rmaop.Lock.
const period = 250 * time.Millisecond

// requestLock asks for a lock. It returns the receive of the grant, or nil if the rank has got the lock at once.
func (w *Window) requestLock(t *target, mode rmaop.Mode, caller uintptr) (*engine.Request, error) {
	q := engine.LockRequest{Code: rmaop.AcquireLock, Mode: mode, Slot: rmaop.Local}
	if t.Route == window.Network {
		q.Slot = w.slot
		w.Engine.RMA.SendLockRequest(&w.Local.Comm, t.rank, t.slot, q)
		return w.receiveEmpty(t.rank, q.GrantTag(), caller), nil
	}
	var grant *engine.Request
	granted, _ := w.Engine.RMA.ChangeLock(&w.Local, t.Part.Control.Ptr(), w.Comm.Rank, q)
	if !granted {
		grant = w.receiveEmpty(t.rank, q.GrantTag(), caller) // post it before any wait, since the grant's sender waits for the match
	}
	if q.Global() { // there may be leases to recall
		return grant, w.sendGrants(t, q)
	}
	return grant, nil
}

// changeOnNode releases or bypasses a lock on this node. For a bypass it returns the result of rmaop.Lock.Bypass.
func (w *Window) changeOnNode(t *target, q engine.LockRequest) (more int, err error) {
	_, more = w.Engine.RMA.ChangeLock(&w.Local, t.Part.Control.Ptr(), w.Comm.Rank, q)
	return more, w.sendGrants(t, q)
}

// sendGrants tells the ranks that get a lock after a change to it. It waits for those sends, since one that was
// left to a later MPI call could keep its receiver waiting for long. The receivers are in MPI, so the wait is short.
func (w *Window) sendGrants(t *target, q engine.LockRequest) error {
	var grants []*engine.Request
	for {
		r := w.Engine.RMA.NextGrant(&w.Local, t.Part.Control.Ptr(), t.rank, q)
		if r == nil {
			return w.waitAll(grants...)
		}
		grants = append(grants, r)
	}
}

// awaitGrant waits for a grant for up to so many periods, and reports whether it has come.
func (w *Window) awaitGrant(grant *engine.Request, periods int) (granted bool, err error) {
	if periods > 0 {
		err = w.Engine.WaitUpTo(grant.Goal(), time.Duration(periods)*period)
	}
	return grant.Done(), err
}

// awaitOrBypass waits for the grant of a mode that ranks can share. After so many periods it
// asks to bypass the queue, and asks again for as long as the lock tells it to wait some more.
func (w *Window) awaitOrBypass(grant *engine.Request, t *target, mode rmaop.Mode, periods int, caller uintptr) error {
	for waited := 0; ; {
		granted, err := w.awaitGrant(grant, periods)
		if err == nil && !granted {
			waited += periods
			periods, err = w.bypass(t, engine.LockRequest{Code: rmaop.BypassLock, Mode: mode, Waited: waited}, caller)
		}
		if err != nil {
			return err
		}
		if granted || periods == 0 {
			return w.waitAll(grant)
		}
	}
}

// bypass has rmaop.Lock.Bypass called on the lock's node, and returns its result.
func (w *Window) bypass(t *target, q engine.LockRequest, caller uintptr) (more int, err error) {
	if t.Route != window.Network {
		return w.changeOnNode(t, q)
	}
	b := bufferPool.Get().(*buffers)
	defer bufferPool.Put(b)
	addr := raw.Addr(&b.result)
	r := w.receive(buffer.Bytes(addr, 8), t.rank, engine.BypassTag, caller)
	w.Engine.RMA.SendLockRequest(&w.Local.Comm, t.rank, t.slot, q)
	err = w.waitAll(r)
	return *raw.At[int](addr), err
}

// acquireShared waits for a shared lock on a target.
func (w *Window) acquireShared(t *target, caller uintptr) error {
	grant, err := w.requestLock(t, rmaop.Shared, caller)
	if grant == nil {
		return err
	}
	return w.awaitOrBypass(grant, t, rmaop.Shared, 1, caller)
}

// release releases a target's lock. On another node that is an outstanding operation, and release does not wait for its reply.
func (w *Window) release(t *target, caller uintptr) error {
	if t.Route != window.Network {
		_, err := w.changeOnNode(t, engine.LockRequest{Code: rmaop.ReleaseLock})
		return err
	}
	w.contact(t)
	err := w.awaitReplies(t.outstanding, t.outstanding.afterLastLarge) // the release could overtake a large operation's data
	if err == nil {
		w.requestAck(t, rmaop.ReleaseLock, nil, caller)
	}
	return err
}
