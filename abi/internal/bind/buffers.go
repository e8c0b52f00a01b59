package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// automatic is MPI_BUFFER_AUTOMATIC as an address.
const automatic = uintptr(handle.MPI_BUFFER_AUTOMATIC & (1<<64 - 1))

// sendBufferOf returns the buffer for buffered sends of a communicator or a session, or for nil that of the process.
func sendBufferOf(object any) *core.SendBuffer {
	switch o := object.(type) {
	case *handle.Comm:
		return &o.Buffer
	case *handle.Session:
		return &o.Buffer
	}
	return &process().Buffer
}

func (c *call) attachBuffer(object any, buffer uintptr, size int) error {
	switch {
	case buffer == automatic:
		size = core.Automatic
	case size < 0:
		return fault.New(fault.Arg, "size is %d, which is negative", size)
	case buffer == 0 && size > 0:
		return fault.New(fault.Buffer, "the buffer is null, and its size is %d", size)
	}
	program.Declare(program.Write, buffer, size)
	return process().Attach(sendBufferOf(object), buffer, size)
}

func (c *call) detachBuffer(object any) (uintptr, int, error) {
	buffer, size, err := process().Detach(sendBufferOf(object), c.Caller)
	return buffer, max(size, 0), err
}

func (c *call) flushBuffer(object any) error { return process().Flush(sendBufferOf(object), c.Caller) }

func (c *call) iflushBuffer(object any) (handle.Handle, error) {
	return handleOf(process().StartFlush(sendBufferOf(object), 0, c.Caller))
}

// CommIflushBuffer differs in that the request's errors are raised on the communicator.
func (c *call) CommIflushBuffer(comm *handle.Comm) (handle.Handle, error) {
	return handleOf(process().StartFlush(&comm.Buffer, comm.Owner, c.Caller))
}
