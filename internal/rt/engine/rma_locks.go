package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/match"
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
func (m *RMA) SendLockRequest(c *Comm, rank, slot int, q LockRequest, answer bool) {
	m.Send(c, rank, slot, q.Number, &rmaop.Operation{Header: rmaop.Header{Code: q.Verb, Mode: q.Mode, Fetch: answer}})
}

// ChangeLock carries out the request of origin on a lock of this node: x's global lock, or else the one in control.
// It returns the result of Take or Bypass. The caller must then call NextGrant until that returns nil.
func (m *RMA) ChangeLock(x *Exposure, control *rmaop.Control, origin int, q LockRequest) (granted bool, more int) {
	lock, global, ranks := x.lock(control, q), x.Global.Ptr(), len(x.Comm.Peers)
	m.lock(&lock.Mutex)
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
func (m *RMA) NextGrant(x *Exposure, control *rmaop.Control, target int, q LockRequest) *Request {
	lock, ranks := x.lock(control, q), len(x.Comm.Peers)
	for {
		var rank int
		slot := rmaop.Local
		m.lock(&lock.Mutex)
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
			return m.grant(x, rank, target, q)
		}
		m.Send(&x.Comm, rank, slot, 0, &rmaop.Operation{Header: rmaop.Header{Code: rmaop.RecallLease}})
	}
}

func (m *RMA) grant(x *Exposure, rank, target int, q LockRequest) *Request {
	return m.BeginAs(&x.Comm, &Transfer{Rank: rank, Tag: q.GrantTag()}, target)
}

// applyLockRequest serves a rank on another node.
func (m *RMA) applyLockRequest(l *link, x *Exposure, h *rmaop.Header, key match.Key) {
	if h.Code == rmaop.RecallLease {
		if x.Global != 0 && x.Global.Ptr().Lease(x.Comm.Rank).Recall() {
			m.SendLockRequest(&x.Comm, 0, x.RootSlot, LockRequest{Verb: rmaop.ReleaseLock, Mode: rmaop.AllShared}, false) // either global mode will do
		}
		return
	}
	q, origin, control := LockRequest{h.Code, h.Mode, int(key.Tag)}, int(key.Source), x.Part.Control.Ptr()
	granted, more := m.ChangeLock(x, control, origin, q)
	if granted {
		m.engine.Free(m.grant(x, origin, x.Comm.Rank, q))
	}
	for r := m.NextGrant(x, control, x.Comm.Rank, q); r != nil; r = m.NextGrant(x, control, x.Comm.Rank, q) {
		m.engine.Free(r)
	}
	switch {
	case q.Verb == rmaop.BypassLock:
		*raw.At[int](l.reserveAnswer(x.key(BypassTag), 8)) = more
		l.commitToNetwork(false)
	case h.Fetch:
		l.reserveAnswer(x.key(AnswerTag), 0)
		l.commitToNetwork(false)
	}
}
