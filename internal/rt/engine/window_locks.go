package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// A window's locks are in shared memory: each target's on its node, and the global one on rank 0's. A rank
// on that node changes one itself. Any other sends a LockRequest to the lock's rank, whose engine does.
// Whoever makes a change tells the ranks that then have the lock.

// LockRequest is a change to a lock.
type LockRequest struct {
	Verb   rmaop.Code // TakeLock, GiveLock or BypassLock
	Mode   rmaop.Mode // which also says whether it is the global lock
	Number int        // to take the global lock, the origin's slot; to bypass, the periods that it has waited
}

// Global reports whether the request is for the global lock.
func (q LockRequest) Global() bool { return q.Mode >= rmaop.AllShared }

// GrantTag returns the tag of the message that grants the request.
func (q LockRequest) GrantTag() int {
	if q.Global() {
		return globalGrantTag
	}
	return grantTag
}

// SendLockRequest is for a rank on another node, which has exposed its part in slot. With answer that
// sends an empty message with AnswerTag once it has made the change. To BypassLock it answers with BypassTag.
func (e *Engine) SendLockRequest(c *Comm, rank, slot int, q LockRequest, answer bool) {
	e.SendOrder(c, rank, slot, q.Number, &rmaop.Operation{Header: rmaop.Header{Code: q.Verb, Mode: q.Mode, Fetch: answer}})
}

// ChangeLock carries out the request of origin on a lock of this node: x's global lock, or else the one in control.
// It returns the result of Take or Bypass. The caller must then call NextGrant until that returns nil.
func (e *Engine) ChangeLock(x *Exposure, control *rmaop.Control, origin int, q LockRequest) (granted bool, more int) {
	lock, global, ranks := x.lock(control, q), x.Global.Ptr(), len(x.Comm.Peers)
	e.seize(&lock.Mutex)
	switch {
	case q.Verb == rmaop.BypassLock:
		more = lock.Bypass(origin, ranks, q.Number)
	case q.Verb == rmaop.AcquireLock && q.Global():
		granted = global.Acquire(origin, ranks, q.Number, q.Mode)
	case q.Verb == rmaop.AcquireLock:
		granted = lock.Acquire(origin, ranks, q.Mode)
	case q.Global():
		global.Release(origin)
	default:
		lock.Release(origin)
	}
	lock.Mutex.Unlock()
	return granted, more
}

func (x *Exposure) lock(control *rmaop.Control, q LockRequest) *rmaop.Lock {
	if q.Global() {
		return &x.Global.Ptr().Queue
	}
	return &control.Lock
}

// NextGrant gives the lock that ChangeLock has changed to a waiter, and returns the send that says so, or nil if no waiter can have it.
// It also recalls the leases that keep a waiter from the global lock. target is the rank whose lock it is.
func (e *Engine) NextGrant(x *Exposure, control *rmaop.Control, target int, q LockRequest) *Request {
	lock, ranks := x.lock(control, q), len(x.Comm.Peers)
	for {
		var rank int
		slot := rmaop.Local
		e.seize(&lock.Mutex)
		if q.Global() {
			rank, slot = x.Global.Ptr().Next(ranks)
		} else {
			rank = lock.Next(ranks)
		}
		lock.Mutex.Unlock()
		if rank < 0 {
			return nil
		}
		if slot == rmaop.Local {
			return e.grant(x, rank, target, q)
		}
		e.SendOrder(&x.Comm, rank, slot, 0, &rmaop.Operation{Header: rmaop.Header{Code: rmaop.RecallLease}})
	}
}

func (e *Engine) grant(x *Exposure, rank, target int, q LockRequest) *Request {
	return e.BeginAs(&x.Comm, &Transfer{Rank: rank, Tag: q.GrantTag()}, target)
}

// applyLockRequest serves a rank on another node.
func (e *Engine) applyLockRequest(l *link, x *Exposure, h *rmaop.Header, k key) {
	if h.Code == rmaop.RecallLease {
		if x.Global != 0 && x.Global.Ptr().Lease(x.Comm.Rank).Recall() {
			e.SendLockRequest(&x.Comm, 0, x.RootSlot, LockRequest{Verb: rmaop.ReleaseLock, Mode: rmaop.AllShared}, false) // either global mode will do
		}
		return
	}
	q, origin, control := LockRequest{h.Code, h.Mode, int(k.tag)}, int(k.source), x.Part.Control.Ptr()
	granted, more := e.ChangeLock(x, control, origin, q)
	if granted {
		e.Free(e.grant(x, origin, x.Comm.Rank, q))
	}
	for r := e.NextGrant(x, control, x.Comm.Rank, q); r != nil; r = e.NextGrant(x, control, x.Comm.Rank, q) {
		e.Free(r)
	}
	switch {
	case q.Verb == rmaop.BypassLock:
		*raw.At[int](e.answer(l, x.key(BypassTag), 8)) = more
		e.post(l)
	case h.Fetch:
		e.answer(l, x.key(AnswerTag), 0)
		e.post(l)
	}
}
