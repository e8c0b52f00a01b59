package core

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// Request is a binding's reference to a request. The zero Request is the null one, which a request becomes when it is
// finished, unless it is persistent. Goroutines may share a *Request.
type Request struct {
	// State is the state that StartGeneralized was given. Only Process.Request sets it.
	State any

	r       *engine.Request
	awaited bool // a wait has r as its goal, so only that wait may finish it
	// What the last wait or test returned, which a null request returns again.
	finished bool
	status   Status
	err      error
}

// Null reports whether q is the null request. Like ID and Owner it takes no lock, so q must not be shared.
func (q *Request) Null() bool { return q.r == nil }

// ID returns the number, below engine.MaxRequests, of a request that is not null.
func (q *Request) ID() uint32 { return q.r.ID() }

// Owner returns the Owner of the communicator of a request that is not null.
func (q *Request) Owner() int32 { return q.r.Owner }

// Request returns the request with the given number, if there is one.
func (p *Process) Request(id uint32) (Request, bool) { return p.lookUp(id, false) }

// Message returns the message from a matched probe with the given number, if there is one.
func (p *Process) Message(id uint32) (Request, bool) { return p.lookUp(id, true) }

// lookUp returns the request or, with probed, the message that has a number. It takes the lock.
func (p *Process) lookUp(id uint32, probed bool) (q Request, found bool) {
	err := p.Locked(func() error {
		if r := p.Engine.Request(id); r != nil && r.Probed() == probed {
			q.r = r
			if r.Managed {
				q.State = p.hooks[id].generalized
			}
		}
		return nil
	})
	return q, err == nil && q.r != nil
}

// StartGeneralized starts a request that only CompleteGeneralized completes. state is the binding's.
func (p *Process) StartGeneralized(state any) (Request, error) {
	return locked(p, func() (Request, error) {
		return Request{r: p.Manage(p.Engine.StartGeneralized(), Hooks{generalized: state})}, nil
	})
}

// CompleteGeneralized completes a generalized request. It may be called only once for each.
func (p *Process) CompleteGeneralized(q *Request) error {
	return p.withRequest(q, func(r *engine.Request) error {
		p.Engine.CompleteGeneralized(r)
		return nil
	})
}

// Start starts an inactive persistent request.
func (p *Process) Start(q *Request) error {
	return p.withRequest(q, func(r *engine.Request) error {
		if err := r.CheckStart(); err != nil {
			return err
		}
		return p.start(r)
	})
}

// Cancel asks for a request to be cancelled. It must still be completed.
func (p *Process) Cancel(q *Request) error {
	return p.withRequest(q, func(r *engine.Request) error {
		if err := r.CheckCancel(); err != nil {
			return err
		}
		if observer := p.HooksOf(r).Observer; observer != nil {
			observer.Cancel()
		}
		p.Engine.Cancel(r)
		return nil
	})
}

// Free makes a request null. A transfer that is under way goes on.
func (p *Process) Free(q *Request) error {
	return p.withRequest(q, func(r *engine.Request) error {
		if q.awaited {
			return fault.New(fault.Request, "another call is waiting for the request")
		}
		if err := r.CheckFree(); err != nil {
			return err
		}
		observer := p.HooksOf(r).Observer
		taken := observer != nil && observer.Free()
		if !taken {
			p.Engine.Abandon(r)
			p.Release(r)
		}
		q.r = nil
		return nil
	})
}

// withRequest calls do under the engine's lock, unless q is null.
func (p *Process) withRequest(q *Request, do func(*engine.Request) error) error {
	return p.Locked(func() error {
		if q.r == nil {
			return fault.New(fault.Request, "the request is null, or has been completed")
		}
		return do(q.r)
	})
}
