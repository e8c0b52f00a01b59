package engine

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/list"
)

// Attach attaches memory for buffered sends. The size may be Automatic.
func (e *Engine) Attach(owner BufferOwner, addr uintptr, size int) error {
	if e.findBuffer(owner) != nil {
		return fault.New(fault.Buffer, "a buffer is already attached: detach it first")
	}
	b := arena.New[sendBuffer](&e.memory)
	*b = sendBuffer{owner: owner, addr: addr, size: size}
	e.buffers.Push(&e.memory, b)
	return nil
}

// Detach returns the memory that was attached, or zeroes if there was none. It does nothing, and reports false, while a
// send needs that memory.
func (e *Engine) Detach(owner BufferOwner) (addr uintptr, size int, done bool) {
	b := e.findBuffer(owner)
	if b == nil {
		return 0, 0, true
	}
	for s := range e.allBufferedSends {
		if s.buffer.Ptr() == b {
			return 0, 0, false
		}
	}
	addr, size = b.addr, b.size
	e.buffers.Remove(e.buffers.Index(b))
	arena.Delete(&e.memory, b)
	return addr, size, true
}

func (e *Engine) allBufferedSends(yield func(*BufferedSend) bool) {
	for s := list.First[BufferedSend](&e.bufferedSends); s != nil && yield(s); {
		s = list.Next[BufferedSend](&s.Node)
	}
}

// InAttachedMemory reports whether the copy is in the program's memory.
func (s *BufferedSend) InAttachedMemory() bool { return s.room != 0 }

// StartFlushOf is like StartFlush, for the sends that are wanted.
func (e *Engine) StartFlushOf(wanted func(*BufferedSend) bool, caller uintptr) *Request {
	r := e.newJoin(0, caller)
	for s := range e.allBufferedSends {
		if wanted(s) {
			r.join(s.request.Ptr())
		}
	}
	e.childEnded(r)
	return r
}

// PrepareBuffered copies a valid message, whose rank is not ProcNull, into its buffer. It returns the inactive request for
// the copy, which the caller starts and then frees.
func (e *Engine) PrepareBuffered(c *Comm, t *Transfer) (*Request, error) {
	b, err := e.bufferFor(c.Context, c.SessionBuffer, t.Buffer.Size())
	if err != nil {
		return nil, err
	}
	r := e.Prepare(c, t)
	e.copyToBuffer(r, b, c.SessionBuffer)
	return r, nil
}

// HoldBufferedSends returns the requests of the copies that have not left. They are not freed when they complete.
func (e *Engine) HoldBufferedSends() (requests []*Request) {
	for s := range e.allBufferedSends {
		r := s.request.Ptr()
		r.freed = false
		requests = append(requests, r)
	}
	return requests
}
