package core

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// Automatic is the size of a send buffer that grows as needed.
const Automatic = -1

// SendBuffer holds the buffered sends of a process, a session or a communicator. Their copies are in the attached
// memory, except that the engine allocates them if the buffer is Automatic, or has enough room but not in one piece.
type SendBuffer struct {
	attached   bool
	addr       uintptr
	size, used int
	space      bufferSpace
}

type bufferedSend struct {
	request *engine.Request
	room    *allocation // nil if the copy is the engine's
	size    int
	from    *SendBuffer
	session *Session
}

// Attach attaches memory to a buffer. The size may be Automatic.
func (p *Process) Attach(b *SendBuffer, addr uintptr, size int) error {
	return p.Locked(func() error {
		if b.attached {
			return fault.New(fault.Buffer, "a buffer is already attached: detach it first")
		}
		b.attached, b.addr, b.size = true, addr, size
		return nil
	})
}

// StartFlush starts a request that completes when the sends that are in a buffer now have left. The request has the
// given Owner.
func (p *Process) StartFlush(b *SendBuffer, owner int32, caller uintptr) (Request, error) {
	return locked(p, func() (Request, error) {
		return Request{r: p.Engine.StartJoin(p.bufferedSends(b.holds), owner, caller)}, nil
	})
}

// Flush waits until the sends that are in a buffer now have left.
func (p *Process) Flush(b *SendBuffer, caller uintptr) error {
	return p.Locked(func() error { return p.drain(b.holds, caller) })
}

// Detach flushes a buffer, and returns the memory that was attached, or zeroes if there was none.
func (p *Process) Detach(b *SendBuffer, caller uintptr) (addr uintptr, size int, err error) {
	err = p.Locked(func() error {
		for more := true; more; more = b.used > 0 { // another thread may have sent meanwhile
			if err := p.drain(b.holds, caller); err != nil {
				return err
			}
		}
		addr, size = b.addr, b.size
		*b = SendBuffer{}
		return nil
	})
	return addr, size, err
}

// FlushAttached waits until no send needs the memory that is attached to a communicator, so that it can be freed.
func (c *Comm) FlushAttached(caller uintptr) error {
	if !c.Buffer.attached || c.Buffer.size == Automatic {
		return nil
	}
	return c.p.Flush(&c.Buffer, caller)
}

// flushSessionSends waits until no session's send needs the memory that is attached to the process.
// The program may free that after MPI_Finalize, whose barriers account only for the sends of the world model.
func (p *Process) flushSessionSends(caller uintptr) error {
	return p.Locked(func() error {
		return p.drain(func(s bufferedSend) bool { return s.from == &p.Buffer && s.room != nil && s.session != nil }, caller)
	})
}

func (b *SendBuffer) holds(s bufferedSend) bool { return s.from == b }

func (p *Process) bufferedSends(wanted func(bufferedSend) bool) (requests []*engine.Request) {
	for _, s := range p.buffered {
		if wanted(s) {
			requests = append(requests, s.request)
		}
	}
	return requests
}

// BufferedSends returns the requests of the buffered sends that have not been freed. The caller holds the engine's lock.
func (p *Process) BufferedSends() []*engine.Request {
	return p.bufferedSends(func(bufferedSend) bool { return true })
}

// drain waits until the buffered sends that are wanted have left.
func (p *Process) drain(wanted func(bufferedSend) bool, caller uintptr) error {
	_, err := p.WaitAndFree(p.Engine.StartJoin(p.bufferedSends(wanted), 0, caller))
	p.reapAll()
	return err
}

// reap frees a send's room if the send has left, and reports whether it has.
func (p *Process) reap(s bufferedSend) bool {
	if !s.request.Done() {
		return false
	}
	p.Engine.Free(s.request)
	s.from.used -= s.size
	s.from.space.free(s.room)
	return true
}

func (p *Process) reapAll() {
	p.buffered = slices.DeleteFunc(p.buffered, p.reap)
	p.reapAt = 2 * len(p.buffered)
}

// reapSome frees the oldest sends that have left, and now and then those that are queued behind a slow one.
func (p *Process) reapSome() {
	for len(p.buffered) > 0 && p.reap(p.buffered[0]) {
		p.buffered[0] = bufferedSend{}
		p.buffered = p.buffered[1:]
	}
	if len(p.buffered) > p.reapAt {
		p.reapAll()
	}
}

// bufferInUse returns the communicator's buffer if it has one, or else its session's, or else the process's.
func (c *Comm) bufferInUse() *SendBuffer {
	switch {
	case c.Buffer.attached:
		return &c.Buffer
	case c.Session != nil && c.Session.Buffer.attached:
		return &c.Session.Buffer
	}
	return &c.p.Buffer
}

// SendBuffered copies a message into the buffer and starts to send it. Unless starting is nil, it is called with the
// copy's request just before that starts. The caller holds the engine's lock.
func (c *Comm) SendBuffered(t *engine.Transfer, starting func(*engine.Request)) error {
	p, size := c.p, t.Buffer.Size()
	if t.Rank == ProcNull {
		return nil
	}
	if len(p.buffered) > 0 { // a program that only sends must still make progress on them
		if err := p.Engine.Progress(); err != nil {
			return err
		}
		p.reapSome()
	}
	b := c.bufferInUse()
	if !b.attached {
		return fault.New(fault.Buffer, "a buffered send of %d bytes needs a buffer: attach one with MPI_Buffer_attach", size)
	}
	if b.size != Automatic && b.used+size > b.size {
		p.reapAll()
		if b.used+size > b.size {
			return fault.New(fault.Buffer, "a buffered send of %d bytes does not fit: %d of the %d attached bytes are free", size, b.size-b.used, b.size)
		}
	}
	r := p.Engine.Prepare(&c.Comm, t)
	at := b.space.allocate(size, b.size)
	if at != nil {
		r.CopyDataTo(b.addr + uintptr(at.start))
	} else {
		p.Engine.CopyData(r)
	}
	if starting != nil {
		starting(r)
	}
	p.Engine.Start(r)
	b.used += size
	p.buffered = append(p.buffered, bufferedSend{r, at, size, b, c.Session})
	return nil
}
