package bind

import (
	"context"
	"slices"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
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
	for i := range handles {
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

// poll is the mode of the MPI_Test calls, which neither block nor keep a complete request.
const poll core.How = 0

// complete waits for or tests requests, and sets the handles of those that it frees to null. It stores the statuses of
// the complete ones consecutively, and returns their indices.
func (c *call) complete(handles []handle.Handle, statuses []handle.Status, how core.How) (indices []int, ready bool, err error) {
	requests, pointers := make([]core.Request, len(handles)), make([]*core.Request, len(handles))
	owners := make([]int32, len(handles))
	generalizeds := make([]*generalized, len(handles))
	for i, h := range handles {
		requests[i], err = request(h)
		if err != nil {
			return nil, false, err
		}
		pointers[i] = &requests[i]
		if !requests[i].Null() {
			owners[i] = requests[i].Owner()
			generalizeds[i] = generalizedOf(&requests[i])
		}
	}
	results, ready, err := process().Complete(context.Background(), pointers, how)
	indices = make([]int, len(results))
	for i := range results {
		r := &results[i]
		indices[i] = r.Index
		switch g := generalizeds[r.Index]; {
		case g != nil && statuses == nil:
			r.Err = g.finish(nil, how&core.Keep != 0)
		case g != nil:
			r.Err = g.finish(&statuses[i], how&core.Keep != 0)
		case statuses == nil:
		case handles[r.Index] == handle.MPI_REQUEST_NULL:
			statuses[i].SetEmpty()
		default:
			statuses[i].Set(&r.Status)
		}
		if how&core.Keep == 0 && requests[r.Index].Null() {
			handles[r.Index] = handle.MPI_REQUEST_NULL
		}
	}
	if i := slices.IndexFunc(results, func(r core.Result) bool { return r.Err != nil }); i >= 0 {
		c.raiseOn(owners[results[i].Index])
		err = results[i].Err
		if how&core.One == 0 {
			err = fault.New(fault.InStatus, "request %d: %v", results[i].Index, err)
			c.storeErrors(statuses, results)
		}
	}
	return indices, ready, err
}

func (c *call) storeErrors(statuses []handle.Status, results []core.Result) {
	for i := range min(len(statuses), len(results)) {
		statuses[i].Error = handle.MPI_SUCCESS
		if err := results[i].Err; err != nil {
			statuses[i].Error = c.code(err)
		}
	}
}

func (c *call) completeAll(how core.How, handles []handle.Handle, statuses []handle.Status) (bool, error) {
	_, ready, err := c.complete(handles, statuses, how|core.All)
	return ready, err
}

// findDone returns the index of a complete request in a long array. It returns -1 if there is none, or the array is
// short.
func findDone(handles []handle.Handle) int {
	e := process().Engine
	if len(handles) < engine.LongArray || e.Enter() != nil {
		return -1
	}
	defer e.Unlock()
	return handle.FindDone(e, raw.Addr(&handles[0]), len(handles))
}

func (c *call) completeAny(how core.How, handles []handle.Handle, status *handle.Status) (int, bool, error) {
	first := 0
	if i := findDone(handles); i >= 0 {
		first, handles = i, handles[i:i+1]
	}
	indices, ready, err := c.complete(handles, single(status), how|core.One)
	if len(indices) > 0 {
		return first + indices[0], ready, err
	}
	if ready {
		status.SetEmpty()
	}
	return handle.MPI_UNDEFINED, ready, err
}

func (c *call) completeSome(how core.How, handles []handle.Handle, statuses []handle.Status) (int, []int, error) {
	indices, ready, err := c.complete(handles, statuses, how)
	if ready && len(indices) == 0 {
		return handle.MPI_UNDEFINED, nil, err
	}
	return len(indices), indices, err
}

func (c *call) Test(h *handle.Handle, status *handle.Status) (bool, error) {
	_, ready, err := c.completeAny(poll, single(h), status)
	return ready, err
}

func (c *call) RequestGetStatus(h handle.Handle, status *handle.Status) (bool, error) {
	_, ready, err := c.completeAny(core.Keep, single(&h), status)
	return ready, err
}

func (c *call) Waitall(handles []handle.Handle, statuses []handle.Status) error {
	_, err := c.completeAll(core.Block, handles, statuses)
	return err
}

func (c *call) Waitany(handles []handle.Handle, status *handle.Status) (int, error) {
	index, _, err := c.completeAny(core.Block, handles, status)
	return index, err
}
