package direct

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Waiting and polling change nothing that the program sees, so a call can be left to the cgo route until it has
// finished a request.

// poll is the mode of the MPI_Test calls, which neither block nor keep a complete request.
const poll core.How = 0

// completeSend is the one handle of all the sends that were complete when they started.
var completeSend = handle.OfRequest(engine.AlwaysComplete)

// single is the inverse of first.
func single[T any](p *T) []T {
	if p == nil {
		return nil
	}
	return (*[1]T)(unsafe.Pointer(p))[:]
}

// statusAt returns element i of an array of statuses, or nil if that is ignored.
func statusAt(statuses []handle.Status, i int) *handle.Status {
	if statuses == nil {
		return nil
	}
	return &statuses[i]
}

// tally counts the requests that are in progress, and those that are complete but still active. It returns false if a
// handle is invalid, or a request has failed or needs the core.
func tally(e *engine.Engine, handles []handle.Handle) (pending, done int, ok bool) {
	for _, h := range handles {
		if h == completeSend {
			done++
			continue
		}
		switch r := e.Request(h.RequestID()); {
		case r == nil:
			if h != handle.MPI_REQUEST_NULL {
				return 0, 0, false
			}
		case r.Managed || r.Probed() || r.Status.Failed():
			return 0, 0, false
		case !r.Done():
			pending++
		case r.Active():
			done++
		}
	}
	return pending, done, true
}

// finish stores the status of a request that is not in progress. Unless how has Keep, it frees or deactivates it.
func finish(e *engine.Engine, how core.How, h *handle.Handle, to *handle.Status) {
	r := e.Request(h.RequestID())
	if r == nil {
		to.SetEmpty()
	} else {
		to.Set(&r.Status)
	}
	switch {
	case how&core.Keep != 0:
	case r == nil: // it may have been in the array twice
		*h = handle.MPI_REQUEST_NULL
	case r.Persistent:
		e.Finish(r)
	default:
		*h = handle.MPI_REQUEST_NULL
		e.Free(r)
	}
}

func (c *Call) Start(h *handle.Handle) error { return c.Startall(single(h)) }

func (c *Call) Startall(handles []handle.Handle) error {
	e := lock()
	for _, h := range handles {
		if r := e.Request(h.RequestID()); r == nil || !r.Persistent || r.Managed || r.Active() {
			return unlock(e, gocall.ErrDirect)
		}
	}
	for _, h := range handles {
		r := e.Request(h.RequestID())
		if r.Active() { // it is in the array twice
			return unlock(e, gocall.ErrDirect)
		}
		e.Start(r)
	}
	return unlock(e, nil)
}

func (c *Call) Wait(h *handle.Handle, status *handle.Status) error {
	return c.Waitall(single(h), single(status))
}

func (c *Call) Test(h *handle.Handle, status *handle.Status) (bool, error) {
	return c.completeAll(poll, single(h), single(status))
}

func (c *Call) Waitall(handles []handle.Handle, statuses []handle.Status) error {
	_, err := c.completeAll(core.Block, handles, statuses)
	return err
}

func (c *Call) completeAll(how core.How, handles []handle.Handle, statuses []handle.Status) (bool, error) {
	e := lock()
	pending, _, ok := tally(e, handles)
	switch {
	case !ok:
	case pending == 0:
		e.Flush()
	case how&core.Block != 0:
		pending, ok = 0, c.awaitAll(e, handles)
	default:
		e.AdvanceFor(len(handles))
		ok = e.Poll()
		if ok {
			pending, _, ok = tally(e, handles)
		}
	}
	if !ok || pending > 0 {
		return false, unlock(e, made(ok))
	}
	for i, h := range handles {
		if statuses != nil || how&core.Keep != 0 {
			finish(e, how, &handles[i], statusAt(statuses, i))
		} else if h == completeSend {
			handles[i] = handle.MPI_REQUEST_NULL
		} else if r := e.Request(h.RequestID()); r != nil && !r.Persistent {
			handles[i] = handle.MPI_REQUEST_NULL
			e.Free(r)
		} else {
			finish(e, how, &handles[i], nil)
		}
	}
	return true, unlock(e, nil)
}

// awaitAll waits for all the requests. It returns false if one fails or needs the core.
func (c *Call) awaitAll(e *engine.Engine, handles []handle.Handle) bool {
	for i := len(handles) - 1; i >= 0; i-- { // the last is likely to complete last
		if r := e.Request(handles[i].RequestID()); r != nil && (!r.Done() && !e.WaitDirect(r.Goal(), c.Call()) || r.Status.Failed()) {
			return false
		}
	}
	return true
}

// awaitAny waits until a request is complete or none is in progress, and returns the tally. Unless how has Block, it
// polls at most once.
func (c *Call) awaitAny(e *engine.Engine, how core.How, handles []handle.Handle) (pending, done int, ok bool) {
	wait := how&core.Block != 0
	for polled := false; ; polled = true {
		pending, done, ok = tally(e, handles)
		if !ok || done > 0 || pending == 0 || polled && !wait {
			return pending, done, ok
		}
		if !c.advance(e, wait) {
			return 0, 0, false
		}
	}
}

// nextDone returns the index of the first request from i on that is complete but still active, or the array's length.
func nextDone(e *engine.Engine, handles []handle.Handle, i int) int {
	for ; i < len(handles); i++ {
		if r := e.Request(handles[i].RequestID()); r != nil && r.Active() && r.Done() {
			break
		}
	}
	return i
}

func (c *Call) Waitany(handles []handle.Handle, status *handle.Status) (int, error) {
	index, _, err := c.completeAny(core.Block, handles, status)
	return index, err
}

func (c *Call) completeAny(how core.How, handles []handle.Handle, status *handle.Status) (index int, ready bool, err error) {
	e := lock()
	if len(handles) >= engine.LongArray {
		if i := handle.FindDone(e, raw.Addr(&handles[0]), len(handles)); i >= 0 {
			index, handles = i, handles[i:i+1]
		}
	}
	pending, done, ok := c.awaitAny(e, how, handles)
	if done > 0 {
		i := nextDone(e, handles, 0)
		finish(e, how, &handles[i], status)
		return index + i, true, unlock(e, nil)
	}
	if ok && pending == 0 {
		status.SetEmpty()
	}
	return handle.MPI_UNDEFINED, pending == 0, unlock(e, made(ok))
}

func (c *Call) completeSome(how core.How, handles []handle.Handle, indices []int32, statuses []handle.Status) (n int, err error) {
	e := lock()
	// The caller wants all that can complete, not just those that an earlier call has seen.
	e.AdvanceFor(len(handles))
	e.Advance()
	if pending, done, ok := c.awaitAny(e, how, handles); pending+done == 0 {
		return handle.MPI_UNDEFINED, unlock(e, made(ok))
	}
	for i := nextDone(e, handles, 0); i < len(handles); i = nextDone(e, handles, i+1) {
		finish(e, how, &handles[i], statusAt(statuses, n))
		indices[n] = int32(i)
		n++
	}
	return n, unlock(e, nil)
}
