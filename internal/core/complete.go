package core

import (
	"context"
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

func (q *Request) active() bool  { return q.r != nil && q.r.Active() }
func (q *Request) pending() bool { return q.r != nil && !q.r.Done() }

// finish returns the result of a request that is not pending. Unless keep is set, it makes the request null or, if that
// is persistent, inactive.
func (p *Process) finish(q *Request, keep bool) (Status, error) {
	if !q.active() {
		if q.finished && q.r == nil {
			return q.status, q.err
		}
		return engine.EmptyStatus(), nil
	}
	status, err := q.r.Status, outcome(q.r)
	if q.r.Managed && p.hooks[q.r.ID()].Finish != nil {
		p.hooks[q.r.ID()].Finish()
	}
	if q.r.Managed && err == nil {
		err = p.hooks[q.r.ID()].failure
	}
	switch {
	case keep || q.awaited:
	case q.r.Persistent:
		p.Engine.Finish(q.r)
	default:
		p.Release(q.r)
		*q = Request{finished: true, status: status, err: err}
	}
	return status, err
}

// Wait waits for a request and finishes it. If ctx ends first, the request goes on.
func (p *Process) Wait(ctx context.Context, q *Request) (status Status, err error) {
	err = p.Locked(func() (err error) {
		status, err = p.wait(ctx, q)
		return err
	})
	return status, err
}

func (p *Process) wait(ctx context.Context, q *Request) (Status, error) {
	if err := p.await(ctx, q); err != nil {
		return Status{}, err
	}
	return p.finish(q, false)
}

// await waits until a request is complete. Only one wait at a time may have it as its goal; any other watches every
// event.
func (p *Process) await(ctx context.Context, q *Request) (err error) {
	p.Engine.Flush()
	for err == nil && q.pending() {
		if q.awaited {
			err = p.Engine.Wait(ctx, p.Engine.NextEvent())
			continue
		}
		q.awaited = true
		err = p.Engine.Wait(ctx, q.r.Goal())
		q.awaited = false
	}
	return err
}

// until advances the engine until ready reports true, and returns whether it has. Without block it advances at most
// once.
func (p *Process) until(ctx context.Context, block bool, ready func() bool) (bool, error) {
	for tried := false; !ready(); tried = true {
		var err error
		switch {
		case block:
			err = p.Engine.Wait(ctx, p.Engine.NextEvent())
		case tried:
			return false, nil
		default:
			err = p.Engine.Progress()
		}
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

// WaitUntil advances the engine until ready reports true. The caller holds the engine's lock.
func (p *Process) WaitUntil(ready func() bool) error {
	_, err := p.until(context.Background(), true, ready)
	return err
}

// WaitAndFree waits for a request that only the caller knows of, and frees it. The caller holds the engine's lock.
func (p *Process) WaitAndFree(r *engine.Request) (Status, error) {
	if err := p.Engine.Wait(context.Background(), r.Goal()); err != nil {
		return Status{}, err
	}
	status, err := r.Status, outcome(r)
	p.Engine.Free(r)
	return status, err
}

// How says which of the wait and test calls Complete is. With none of its bits it is MPI_Testsome.
type How uint8

// The bits of How.
const (
	Block How = 1 << iota // wait, rather than test
	All                   // all the requests or none, inactive ones included
	One                   // at most one
	Keep                  // leave them unfinished, as MPI_Request_get_status does
)

// Result is how one of several requests ended.
type Result struct {
	Index  int
	Status Status
	Err    error
}

// Complete waits for or tests several requests. ready is false if a test found too few complete. It is true, with no
// results, if no request was active.
func (p *Process) Complete(ctx context.Context, qs []*Request, how How) (results []Result, ready bool, err error) {
	err = p.Locked(func() (err error) {
		results, ready, err = p.complete(ctx, qs, how)
		return err
	})
	return results, ready, err
}

func (p *Process) complete(ctx context.Context, qs []*Request, how How) (results []Result, ready bool, err error) {
	if how&All != 0 && how&Block != 0 {
		for _, q := range qs {
			if err := p.await(ctx, q); err != nil {
				return nil, false, err
			}
		}
	}
	if how&One == 0 {
		p.Engine.AdvanceFor(len(qs))
	}
	if how&(All|One) == 0 { // so as to return all that can complete, and not just those that already have
		p.Engine.Advance()
	}
	done := func(q *Request) bool { return q.active() && !q.pending() }
	ready, err = p.until(ctx, how&Block != 0, func() bool {
		return how&All == 0 && slices.ContainsFunc(qs, done) || !slices.ContainsFunc(qs, (*Request).pending)
	})
	if !ready {
		return nil, false, err
	}
	for i, q := range qs {
		if how&All != 0 || done(q) {
			status, err := p.finish(q, how&Keep != 0)
			results = append(results, Result{i, status, err})
			if how&One != 0 {
				break
			}
		}
	}
	return results, true, nil
}
