package rma

import (
	"runtime"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// Kind is what an access does.
type Kind uint8

// The kinds. Fetch-and-op is a GetAccumulate.
const (
	Put Kind = iota
	Get
	Accumulate
	GetAccumulate
	CompareAndSwap
)

// Access is the arguments of a one-sided call.
type Access struct {
	Kind           Kind
	Origin, Result core.Region // what goes to the target, and where what comes back goes, as in a Get
	Compare        uintptr
	Rank, Disp     int
	Count          int // at the target, as is the type
	Type           *datatype.Type
	Op             core.Op

	Requested bool // the caller wants a request
	Wait      bool // the buffers are the caller's again when the call returns
	Keep      any  // otherwise this stays alive until they are
	Caller    uintptr
}

// transfer is an access that has been checked. Of the target's packed stream the
// first bytes get the origin's, and the first fetched go to the result.
type transfer struct {
	*Access
	head           rmaop.Header
	origin, result engine.Data
	at, fetched    int
	unit           int // the bytes that no cut may divide
}

// Do starts an access. The request is null unless one was asked for.
func (w *Window) Do(a *Access) (q core.Request, err error) {
	x := transfer{Access: a, unit: 1}
	if err := x.describe(); err != nil {
		return q, err
	}
	if err := w.locate(&x); err != nil {
		return q, err
	}
	if err := w.enter(); err != nil {
		return q, err
	}
	defer runtime.KeepAlive(a)
	r, err := w.start(&x)
	if err == nil && a.Requested {
		q = w.request(r, &x)
	}
	w.e.Unlock()
	return q, err
}

// start wants the engine's lock. It returns the request that the caller has asked for, or nil if that would be complete.
func (w *Window) start(x *transfer) (*engine.Request, error) {
	if x.Rank == core.ProcNull {
		return nil, nil
	}
	if x.Requested || x.Wait { // it needs no flush, so a program may spin on it alone
		if err := w.breathe(); err != nil {
			return nil, err
		}
	}
	t := &w.targets[x.Rank]
	if err := w.needAccess(t, x.Rank); err != nil || x.size() == 0 {
		return nil, err
	}
	if w.e.Counters() != nil {
		w.note(t, x)
	}
	if t.route == far {
		return w.reachFar(x)
	}
	if t.route == copied && t.near == nil {
		if err := w.meet(t, x.Rank); err != nil {
			return nil, err
		}
	}
	w.e.Unlock()
	defer w.e.Lock()
	return nil, w.reachNear(t, x)
}

func (w *Window) note(t *target, x *transfer) {
	sent := x.origin.Size()
	if t.route == far && x.bulky() { // the engine counts that message
		sent = 0
	}
	w.e.NoteAccess(w.Comm.Peers[x.Rank], x.size(), sent)
}

func (w *Window) request(r *engine.Request, x *transfer) core.Request {
	if r == nil {
		return w.Comm.Process().Adopt(w.e.Request(engine.Sent), nil)
	}
	var verdict func() error
	if rank := x.Rank; w.Flavor == Dynamic && x.head.Fetch {
		verdict = func() error { return w.refusal(rank) }
	}
	r.Owner = w.Comm.Owner
	return w.Comm.Process().Adopt(r, verdict)
}

func (x *transfer) size() int { return max(x.origin.Size(), x.fetched) }
