package core

import (
	"context"
	"slices"

	"github.com/tutti-mpi/tutti/internal/engine"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// Automatic is the size of a send buffer that grows as needed.
const Automatic = -1

// sendBuffer accounts for buffered sends. The attached buffer only sets their
// limit: the copies are on the heap, where they cannot fragment.
type sendBuffer struct {
	attached   bool
	addr       uintptr
	size, used int
	sends      []bufferedSend // oldest first
}

type bufferedSend struct {
	request *engine.Request
	memory  []byte
	size    int
}

// Attach gives buffered sends size bytes, or Automatic.
func (p *Process) Attach(addr uintptr, size int) error {
	if err := p.Engine.Enter(); err != nil {
		return err
	}
	defer p.Engine.Unlock()
	if p.buffer.attached {
		return fault.New(fault.Buffer, "a buffer is already attached: detach it first")
	}
	p.buffer = sendBuffer{attached: true, addr: addr, size: size}
	return nil
}

// Flush waits until all buffered sends have left.
func (p *Process) Flush() error {
	if err := p.Engine.Enter(); err != nil {
		return err
	}
	defer p.Engine.Unlock()
	return p.drainBuffer()
}

// Detach flushes, and returns what was attached: zeroes if nothing was.
func (p *Process) Detach() (addr uintptr, size int, err error) {
	if err := p.Engine.Enter(); err != nil {
		return 0, 0, err
	}
	defer p.Engine.Unlock()
	if err := p.drainBuffer(); err != nil {
		return 0, 0, err
	}
	addr, size, p.buffer = p.buffer.addr, p.buffer.size, sendBuffer{}
	return addr, size, nil
}

func (p *Process) drainBuffer() error {
	_, err := p.until(context.Background(), true, func() bool {
		p.reapOldest()
		return len(p.buffer.sends) == 0
	})
	return err
}

// reap frees a send's room if it has left, and reports whether it has.
func (p *Process) reap(s bufferedSend) bool {
	if !s.request.Done() {
		return false
	}
	p.Engine.Free(s.request)
	p.buffer.used -= s.size
	return true
}

func (p *Process) reapOldest() {
	b := &p.buffer
	for len(b.sends) > 0 && p.reap(b.sends[0]) {
		b.sends[0], b.sends = bufferedSend{}, b.sends[1:]
	}
}

// sendBuffered calls starting, unless that is nil, with the request of the copy.
func (c *Comm) sendBuffered(t *engine.Transfer, starting func(*engine.Request)) error {
	p, b, size := c.p, &c.p.buffer, t.Data.Size()
	if t.Rank == ProcNull {
		return nil
	}
	if len(b.sends) > 0 { // a program that only sends must still move them on
		if err := p.Engine.Progress(); err != nil {
			return err
		}
		p.reapOldest()
	}
	if !b.attached {
		return fault.New(fault.Buffer, "a buffered send of %d bytes needs a buffer: attach one with MPI_Buffer_attach", size)
	}
	if b.size != Automatic && b.used+size > b.size {
		if b.sends = slices.DeleteFunc(b.sends, p.reap); b.used+size > b.size {
			return fault.New(fault.Buffer, "a buffered send of %d bytes does not fit: %d of the %d attached bytes are free", size, b.size-b.used, b.size)
		}
	}
	copied := *t
	var memory []byte
	memory, copied.Data = packed(t.Data)
	r := p.Engine.Prepare(&c.Comm, &copied)
	if starting != nil {
		starting(r)
	}
	p.Engine.Start(r)
	b.used += size
	b.sends = append(b.sends, bufferedSend{r, memory, size})
	return nil
}
