package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// BufferOwner names the buffer for buffered sends of a communicator or a session, or for nil that of the process.
func BufferOwner(object any) engine.BufferOwner {
	switch o := object.(type) {
	case *handle.Comm:
		return engine.BufferOwner(o.Context)
	case *handle.Session:
		return o.Buffer
	}
	return engine.ProcessBuffer
}

func (c *Call) flushBuffer(object any) error {
	e := lock()
	return unlock(e, c.block(e, e.StartFlush(BufferOwner(object), 0, c.Caller), nil))
}

func (c *Call) iflushBuffer(object any) (handle.Handle, error) {
	return c.startFlush(BufferOwner(object), 0)
}

// CommIflushBuffer differs in that the request's errors are raised on the communicator.
func (c *Call) CommIflushBuffer(comm *handle.Comm) (handle.Handle, error) {
	return c.startFlush(BufferOwner(comm), comm.Owner)
}

func (c *Call) startFlush(from engine.BufferOwner, owner int32) (handle.Handle, error) {
	e := lock()
	return handle.OfRequest(e.StartFlush(from, owner, c.Caller).ID()), unlock(e, nil)
}
