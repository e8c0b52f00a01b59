package direct

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
)

// completeSend is the one handle of all the sends that were complete when they started.
const completeSend = handle.FirstRequest + engine.AlwaysComplete

// plainRequest returns the request that h names, or nil if there is none or it needs the core.
//
//tutti:inline
func plainRequest(e *engine.Engine, h handle.Handle) *engine.Request {
	if r := e.Request(h.RequestID()); r != nil && !r.Managed && !r.Probed() {
		return r
	}
	return nil
}

func (c *Call) Start(h *handle.Handle) error {
	return c.Startall((*[1]handle.Handle)(unsafe.Pointer(h))[:])
}

//tutti:inline
func (c *Call) Startall(handles []handle.Handle) error {
	e := lock()
	for i, h := range handles {
		if r := plainRequest(e, h); r == nil || r.CheckStart() != nil || e.StartAny(r) != nil {
			c.Pending = uint64(i)
			return unlock(e, gocall.ErrDirect)
		}
	}
	return unlock(e, nil)
}

func (c *Call) Cancel(h *handle.Handle) error {
	e := lock()
	r := plainRequest(e, *h)
	if r == nil || r.CheckCancel() != nil {
		return unlock(e, gocall.ErrDirect)
	}
	e.Cancel(r)
	return unlock(e, nil)
}

func (c *Call) RequestFree(h *handle.Handle) error {
	e := lock()
	r := plainRequest(e, *h)
	if r == nil || r.CheckFree() != nil {
		return unlock(e, gocall.ErrDirect)
	}
	e.Abandon(r)
	e.Release(r)
	*h = handle.MPI_REQUEST_NULL
	return unlock(e, nil)
}
