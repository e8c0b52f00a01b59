package core

import "github.com/tutti-mpi/tutti/internal/rt/engine"

// JoinSession makes the communicator one of a session's, unless s is nil.
func (c *Comm) JoinSession(s *Session) {
	if s != nil {
		c.Session, c.SessionBuffer = s, s.Buffer
	}
}

// Attach attaches memory for buffered sends. The size may be engine.Automatic.
func (p *Process) Attach(to engine.BufferOwner, addr uintptr, size int) error {
	return p.Locked(func() error { return p.Engine.Attach(to, addr, size) })
}

// StartFlush starts a request that completes when the sends that are in a buffer now have left. The request has the
// given Owner.
func (p *Process) StartFlush(from engine.BufferOwner, owner int32, caller uintptr) (Request, error) {
	return locked(p, func() (Request, error) { return Request{r: p.Engine.StartFlush(from, owner, caller)}, nil })
}

// Flush waits until the sends that are in a buffer now have left.
func (p *Process) Flush(from engine.BufferOwner, caller uintptr) error {
	return p.Locked(func() error { return p.flush(from, caller) })
}

func (p *Process) flush(from engine.BufferOwner, caller uintptr) error {
	_, err := p.WaitAndFree(p.Engine.StartFlush(from, 0, caller))
	return err
}

// Detach flushes a buffer, and returns the memory that was attached, or zeroes if there was none.
func (p *Process) Detach(from engine.BufferOwner, caller uintptr) (addr uintptr, size int, err error) {
	if err := p.Flush(from, caller); err != nil {
		return 0, 0, err
	}
	return p.detach(from, caller)
}

// DropBuffer detaches the buffer of an owner that is being freed. It waits only for the sends that need attached memory.
func (p *Process) DropBuffer(from engine.BufferOwner, caller uintptr) error {
	_, _, err := p.detach(from, caller)
	return err
}

func (p *Process) detach(from engine.BufferOwner, caller uintptr) (addr uintptr, size int, err error) {
	err = p.Locked(func() error {
		for {
			var done bool
			addr, size, done = p.Engine.Detach(from)
			if done {
				return nil
			}
			if err := p.flush(from, caller); err != nil {
				return err
			}
		}
	})
	return addr, size, err
}

// flushSessionSends waits until no session's send needs the memory that is attached to the process.
// The program may free that after MPI_Finalize, whose barriers account only for the sends of the world model.
func (p *Process) flushSessionSends(caller uintptr) error {
	return p.Locked(func() error {
		return p.drain(func(s *engine.BufferedSend) bool {
			return s.From == engine.ProcessBuffer && s.InAttachedMemory() && s.Session != 0
		}, caller)
	})
}

// drain waits until the buffered sends that are wanted have left.
func (p *Process) drain(wanted func(*engine.BufferedSend) bool, caller uintptr) error {
	_, err := p.WaitAndFree(p.Engine.StartFlushOf(wanted, caller))
	return err
}
