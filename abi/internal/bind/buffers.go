package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// automatic is MPI_BUFFER_AUTOMATIC as an address.
const automatic = uintptr(handle.MPI_BUFFER_AUTOMATIC & (1<<64 - 1))

func attachBuffer(b *core.SendBuffer, buffer uintptr, size int) error {
	switch {
	case buffer == automatic:
		size = core.Automatic
	case size < 0:
		return fault.New(fault.Arg, "size is %d, which is negative", size)
	case buffer == 0 && size > 0:
		return fault.New(fault.Buffer, "the buffer is null, and its size is %d", size)
	}
	program.Declare(program.Write, buffer, size)
	return process().Attach(b, buffer, size)
}

func (c *call) detachBuffer(b *core.SendBuffer) (uintptr, int, error) {
	buffer, size, err := process().Detach(b, c.Caller)
	return buffer, max(size, 0), err
}

func (c *call) BufferAttach(buffer uintptr, size int) error {
	return attachBuffer(&process().Buffer, buffer, size)
}

func (c *call) BufferDetach() (uintptr, int, error) { return c.detachBuffer(&process().Buffer) }
func (c *call) BufferFlush() error                  { return process().Flush(&process().Buffer, c.Caller) }

func (c *call) BufferIflush() (handle.Handle, error) {
	return handleOf(process().StartFlush(&process().Buffer, 0, c.Caller))
}

func (c *call) CommAttachBuffer(comm *handle.Comm, buffer uintptr, size int) error {
	return attachBuffer(&comm.Buffer, buffer, size)
}

func (c *call) CommDetachBuffer(comm *handle.Comm) (uintptr, int, error) {
	return c.detachBuffer(&comm.Buffer)
}

func (c *call) CommFlushBuffer(comm *handle.Comm) error {
	return process().Flush(&comm.Buffer, c.Caller)
}

func (c *call) CommIflushBuffer(comm *handle.Comm) (handle.Handle, error) {
	return handleOf(process().StartFlush(&comm.Buffer, comm.Owner, c.Caller))
}

func (c *call) SessionAttachBuffer(s *handle.Session, buffer uintptr, size int) error {
	return attachBuffer(&s.Buffer, buffer, size)
}

func (c *call) SessionDetachBuffer(s *handle.Session) (uintptr, int, error) {
	return c.detachBuffer(&s.Buffer)
}

func (c *call) SessionFlushBuffer(s *handle.Session) error {
	return process().Flush(&s.Buffer, c.Caller)
}

func (c *call) SessionIflushBuffer(s *handle.Session) (handle.Handle, error) {
	return handleOf(process().StartFlush(&s.Buffer, 0, c.Caller))
}
