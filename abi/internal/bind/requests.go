package bind

import (
	"context"
	"errors"
	"slices"

	"github.com/tutti-mpi/tutti/abi/internal/direct"
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// request looks up a request, which may be the null one.
func request(h handle.Handle) (core.Request, error) {
	if h == handle.MPI_REQUEST_NULL {
		return core.Request{}, nil
	}
	if q, ok := process().Request(h.RequestID()); ok {
		return q, nil
	}
	return core.Request{}, requestKind.invalid("a request", h)
}

// withRequest calls do with a request, which must not be null. If do frees the request, its handle becomes null.
func (c *call) withRequest(h *handle.Handle, do func(*core.Process, *core.Request) error) error {
	q, err := request(*h)
	if err != nil || q.Null() {
		return requestKind.invalid("the request", *h)
	}
	owner := q.Owner()
	err = do(process(), &q)
	if err != nil {
		c.raiseOn(owner)
	}
	if q.Null() {
		*h = handle.MPI_REQUEST_NULL
	}
	return err
}

func (c *call) Start(h *handle.Handle) error { return c.withRequest(h, (*core.Process).Start) }

func (c *call) Cancel(h *handle.Handle) error {
	return c.withRequest(h, func(p *core.Process, q *core.Request) error {
		if g := generalizedOf(q); g != nil {
			return g.callCancel()
		}
		return p.Cancel(q)
	})
}

func (c *call) RequestFree(h *handle.Handle) error {
	return c.withRequest(h, func(p *core.Process, q *core.Request) error {
		g := generalizedOf(q)
		if g == nil {
			return p.Free(q)
		}
		complete := g.markFreed()
		if complete {
			return g.release(q)
		}
		*q = core.Request{}
		return nil
	})
}

func (c *call) Startall(handles []handle.Handle) error {
	for i := int(c.Pending); i < len(handles); i++ {
		if err := c.Start(&handles[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) Wait(h *handle.Handle, status *handle.Status) error {
	if *h == handle.MPI_REQUEST_NULL {
		status.SetEmpty()
		return nil
	}
	return c.withRequest(h, func(p *core.Process, q *core.Request) error {
		g := generalizedOf(q)
		got, err := p.Wait(context.Background(), q)
		if g != nil && err == nil {
			return g.finish(status, false)
		}
		return storeStatus(status, got, err)
	})
}

// resume finishes a blocking call that a direct call started.
func (c *call) resume(status *handle.Status) error {
	h := handle.Handle(c.Pending)
	return c.Wait(&h, status)
}

// finish ends a request that is not in progress, unless keep is set, and stores its status.
func (c *call) finish(h *handle.Handle, to *handle.Status, keep bool) (owner int32, err error) {
	q, _ := request(*h) // one that is in an array twice is null the second time
	if q.Null() {
		to.SetEmpty()
	} else {
		owner = q.Owner()
		g := generalizedOf(&q)
		var status core.Status
		var done bool
		status, done, err = process().Test(&q, keep)
		if !done && err == nil {
			err = core.ErrStillPending
		}
		if g != nil {
			err = g.finish(to, keep)
		} else {
			to.Set(&status)
		}
	}
	if q.Null() && !keep {
		*h = handle.MPI_REQUEST_NULL
	}
	return owner, err
}

// complete waits for or tests requests, and sets the handles of those that it frees to null. It stores the statuses of
// the complete ones, consecutively unless how has All, and returns their indices.
func (c *call) complete(handles []handle.Handle, statuses []handle.Status, how handle.How) (indices []int, ready bool, err error) {
	indices, ready, err = c.shared().Completed(how, handles)
	if invalid, ok := errors.AsType[direct.InvalidRequest](err); ok {
		return nil, false, requestKind.invalid("a request", handle.Handle(invalid))
	}
	failures := make([]error, len(indices))
	if how&handle.All != 0 && len(indices) > 0 {
		failures = slices.Repeat([]error{literalCode(handle.MPI_ERR_PENDING)}, len(handles))
	}
	for n, i := range indices {
		if how&handle.All != 0 {
			n = i
		}
		owner, failure := c.finish(&handles[i], direct.StatusAt(statuses, n), how&handle.Keep != 0)
		failures[n] = failure
		if failure != nil && fault.ClassOf(failure) == fault.ProcFailedPending {
			ready = false
		}
		if failure != nil && err == nil {
			c.raiseOn(owner)
			err = failure
			if how&handle.One == 0 {
				c.inStatus, err = failure, fault.New(fault.InStatus, "request %d: %v", i, failure)
			}
		}
	}
	if err != nil && how&handle.One == 0 {
		c.storeErrors(statuses, failures)
	}
	return indices, ready, err
}

func (c *call) storeErrors(statuses []handle.Status, failures []error) {
	for i := range min(len(statuses), len(failures)) {
		statuses[i].Error = handle.MPI_SUCCESS
		if failures[i] != nil {
			statuses[i].Error = c.code(failures[i])
		}
	}
}

func (c *call) completeAll(how handle.How, handles []handle.Handle, statuses []handle.Status) (bool, error) {
	_, ready, err := c.complete(handles, statuses, how|handle.All)
	return ready, err
}

func (c *call) completeAny(how handle.How, handles []handle.Handle, status *handle.Status) (int, bool, error) {
	indices, ready, err := c.complete(handles, single(status), how|handle.One)
	if len(indices) > 0 {
		return indices[0], ready, err
	}
	if ready {
		status.SetEmpty()
	}
	return handle.MPI_UNDEFINED, ready, err
}

func (c *call) completeSome(how handle.How, handles []handle.Handle, statuses []handle.Status) (int, []int, error) {
	indices, ready, err := c.complete(handles, statuses, how)
	if ready && len(indices) == 0 {
		return handle.MPI_UNDEFINED, nil, err
	}
	return len(indices), indices, err
}

func (c *call) Test(h *handle.Handle, status *handle.Status) (bool, error) {
	_, ready, err := c.completeAny(handle.Poll, single(h), status)
	return ready, err
}

func (c *call) RequestGetStatus(h handle.Handle, status *handle.Status) (bool, error) {
	_, ready, err := c.completeAny(handle.Keep, single(&h), status)
	return ready, err
}

func (c *call) Waitall(handles []handle.Handle, statuses []handle.Status) error {
	_, err := c.completeAll(handle.Block, handles, statuses)
	return err
}

func (c *call) Waitany(handles []handle.Handle, status *handle.Status) (int, error) {
	index, _, err := c.completeAny(handle.Block, handles, status)
	return index, err
}
