package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// InvalidRequest is the error for a handle that names no request.
type InvalidRequest handle.Handle

func (InvalidRequest) Error() string { return "a handle names no request" }

// Completed waits for or tests requests on the cgo route, and returns the indices of those that the call is to finish.
// ready is false if a test found too few complete. It is true, with no indices, if no request was active.
// A call for all the requests gets only some, and is not ready, if one needs recovery while others are in progress.
func (c *Call) Completed(how handle.How, handles []handle.Handle) (indices []int, ready bool, err error) {
	e := handle.Process.Load().Engine
	if err := e.Enter(); err != nil {
		return nil, false, err
	}
	defer e.Unlock()
	indices, ready, err = c.completed(e, how|handle.ThroughCgo, handles)
	for i := 0; err != nil && i < len(handles); i++ {
		if tallyOf(e, how, handles[i:i+1]).found&invalid != 0 {
			return nil, false, InvalidRequest(handles[i])
		}
	}
	return indices, ready, err
}

func (c *Call) completed(e *engine.Engine, how handle.How, handles []handle.Handle) (indices []int, ready bool, err error) {
	if how&handle.One != 0 {
		index, ready, err := c.awaitOne(e, how, handles)
		if index != handle.MPI_UNDEFINED {
			indices = []int{index}
		}
		return indices, ready, err
	}
	t, err := c.await(e, how, handles)
	if err != nil || t.pending > 0 && (how&handle.All != 0 && t.found&failed == 0 || t.done == 0) {
		return nil, false, err
	}
	for i, h := range handles {
		if isDone(e, h) || how&handle.All != 0 && tallyOf(e, how, handles[i:i+1]).pending == 0 {
			indices = append(indices, i)
		}
	}
	return indices, how&handle.All == 0 || len(indices) == len(handles), nil
}
