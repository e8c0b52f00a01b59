package engine

import "github.com/tutti-mpi/tutti/internal/rt/raw"

// A worker is a goroutine that does tasks, such as writing to a file, while the program goes on. It
// starts transfers but never polls, so users' operators and notes stay with the program's own threads.
// A rank is not stuck while it has a worker that is not dozing.

// StartTask starts a request that only FinishTask completes.
func (e *Engine) StartTask(owner int32, caller uintptr) *Request {
	r := e.newRequest(task)
	r.phase, r.Owner, r.Caller, r.Status = running, owner, caller, EmptyStatus()
	return r
}

// FinishTask completes a task that has moved so many bytes.
func (e *Engine) FinishTask(r *Request, bytes int) {
	r.Status.Bytes = bytes
	e.complete(r)
}

// Hire counts in a worker that is about to start. The lock is real from then on, and the caller has it.
func (e *Engine) Hire() {
	e.workers++
	if !e.threaded {
		e.lock.Store(1)
		e.threaded = true
	}
}

// Dismiss counts a worker out.
func (e *Engine) Dismiss() {
	e.workers--
	e.node.ring(e.node.own.Ptr()) // a sleeper's note is out of date
}

// Doze is a worker's wait, until another caller's poll completes r.
func (e *Engine) Doze(r *Request) error {
	if r.Done() {
		return nil
	}
	s := raw.At[sleeper](e.memory.alloc(sleeperSize))
	s.queue, s.word, s.channel = raw.RefTo(&e.dozing), raw.RefTo(&s.private), 0
	s.private.Store(1)
	e.dozing.push(&s.chain)
	r.sleeper = raw.RefTo(s)
	e.node.ring(e.node.own.Ptr()) // what the worker has started needs a poll
	for e.waiters++; s.queue != 0; e.Lock() {
		e.Unlock()
		blockOn(&s.private, 1, -1)
	}
	e.waiters--
	r.sleeper = 0
	e.memory.free(raw.Addr(s), sleeperSize)
	return e.halted
}
