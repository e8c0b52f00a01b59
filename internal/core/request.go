package core

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// Request is a door's hold on a request. The zero Request is the null one, which
// a request becomes when it is finished, unless it is persistent. Goroutines
// may share a *Request.
type Request struct {
	// Door is what StartGeneralized was given, in a request that Process.Request returns.
	Door any

	r       *engine.Request
	awaited bool // a wait has r as its goal, so only that wait may finish it
	// What the last wait or test returned, which a null request returns again.
	finished bool
	status   Status
	err      error
}

// Null reports whether q is the null request. Like ID and Owner it takes no
// lock, so it is for a Request that is not shared.
func (q *Request) Null() bool { return q.r == nil }

// ID returns the number, below engine.MaxRequests, of a request that is not null.
func (q *Request) ID() uint32 { return q.r.ID() }

// Owner returns the Owner of the communicator of a request that is not null.
func (q *Request) Owner() int32 { return q.r.Owner }

// Request returns the request with the given number, if there is one.
func (p *Process) Request(id uint32) (Request, bool) { return p.numbered(id, false) }

// Message returns the message from a matched probe with the given number, if there is one.
func (p *Process) Message(id uint32) (Request, bool) { return p.numbered(id, true) }

func (p *Process) numbered(id uint32, probed bool) (Request, bool) {
	if p.Engine.Enter() != nil {
		return Request{}, false
	}
	defer p.Engine.Unlock()
	if r := p.Engine.Request(id); r != nil && r.Probed() == probed {
		if r.Managed {
			return Request{r: r, Door: p.extras[id].door}, true
		}
		return Request{r: r}, true
	}
	return Request{}, false
}

// extra is what a managed request has beyond the engine's part.
type extra struct {
	keep, door any
	start      func() error // takes the place of the engine's Start
	finishing  func()       // runs whenever a call finds the request complete
	failure    error        // of a task
	touching   func()       // runs before partitions are sent, and after one has been found to have come
}

func (p *Process) manage(r *engine.Request, x extra) *engine.Request {
	if missing := int(r.ID()) + 1 - len(p.extras); missing > 0 {
		p.extras = append(p.extras, make([]extra, missing)...)
	}
	p.extras[r.ID()], r.Managed = x, true
	return r
}

// keep holds what, unless it is nil, for as long as r needs it.
func (p *Process) keep(r *engine.Request, what any) *engine.Request {
	if what == nil {
		return r
	}
	return p.manage(r, extra{keep: what})
}

// release frees r. If that is still under way its extra stays, until the number is managed again.
func (p *Process) release(r *engine.Request) {
	if r.Managed && r.Done() {
		p.extras[r.ID()] = extra{}
	}
	if r.Partitioned() {
		p.Engine.FreePartitioned(r)
	} else {
		p.Engine.Free(r)
	}
}

func (p *Process) start(r *engine.Request) error {
	if r.Managed && p.extras[r.ID()].start != nil {
		return p.extras[r.ID()].start()
	}
	p.Engine.Start(r)
	return nil
}

// Surround has a request call before ahead of each later start, and after whenever a
// call finds it complete; and likewise for each partition. Both run under the engine's lock.
func (p *Process) Surround(q *Request, before, after func()) error {
	return p.with(q, func(r *engine.Request) error {
		if r.ID() == engine.AlwaysComplete {
			return nil
		}
		var inner extra
		if r.Managed {
			inner = p.extras[r.ID()]
		}
		touching := after
		if checkPartitioned(r, true) == nil {
			touching = before
		}
		p.manage(r, extra{keep: inner.keep, failure: inner.failure, touching: touching, start: func() error {
			before()
			if inner.start != nil {
				return inner.start()
			}
			p.Engine.Start(r)
			return nil
		}, finishing: func() {
			after()
			if inner.finishing != nil {
				inner.finishing()
			}
		}})
		return nil
	})
}

// StartGeneralized starts a request that only its CompleteGeneralized completes.
func (p *Process) StartGeneralized(door any) (Request, error) {
	if err := p.Engine.Enter(); err != nil {
		return Request{}, err
	}
	defer p.Engine.Unlock()
	return Request{r: p.manage(p.Engine.StartGeneralized(), extra{door: door})}, nil
}

// CompleteGeneralized completes such a request, once.
func (p *Process) CompleteGeneralized(q *Request) error {
	return p.with(q, func(r *engine.Request) error {
		p.Engine.CompleteGeneralized(r)
		return nil
	})
}

// Start starts an inactive persistent request.
func (p *Process) Start(q *Request) error {
	return p.with(q, func(r *engine.Request) error {
		switch {
		case !r.Persistent:
			return fault.New(fault.Request, "the request is not persistent")
		case r.Active():
			return fault.New(fault.Request, "the request is already active: complete it before starting it again")
		}
		return p.start(r)
	})
}

// Cancel asks for a request to be cancelled. It must still be completed.
func (p *Process) Cancel(q *Request) error {
	return p.with(q, func(r *engine.Request) error {
		if r.Collective() {
			return fault.New(fault.Request, "a collective cannot be cancelled")
		}
		if r.Partitioned() {
			return fault.New(fault.Request, "a partitioned transfer cannot be cancelled")
		}
		if r.OneSided() {
			return fault.New(fault.Request, "an access to a window cannot be cancelled")
		}
		if p.checker != nil {
			p.checker.noteCancel(r)
		}
		p.Engine.Cancel(r)
		return nil
	})
}

// Free makes a request null. A transfer that is under way goes on.
func (p *Process) Free(q *Request) error {
	return p.with(q, func(r *engine.Request) error {
		if q.awaited {
			return fault.New(fault.Request, "another call is waiting for the request")
		}
		if r.Collective() && !r.Done() {
			return fault.New(fault.Request, "a collective cannot be freed while it is under way")
		}
		if r.Partitioned() && !r.Done() {
			return fault.New(fault.Request, "a partitioned transfer cannot be freed while it is under way")
		}
		if p.checker == nil || !p.checker.adopt(r) {
			p.Engine.Abandon(r)
			p.release(r)
		}
		q.r = nil
		return nil
	})
}

func (p *Process) with(q *Request, do func(*engine.Request) error) error {
	if err := p.Engine.Enter(); err != nil {
		return err
	}
	defer p.Engine.Unlock()
	if q.r == nil {
		return fault.New(fault.Request, "the request is null, or has been completed")
	}
	return do(q.r)
}
