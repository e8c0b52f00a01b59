package engine

import "github.com/tutti-mpi/tutti/internal/rt/sys"

// Add counts in a worker that is about to start. The lock is real from then on, and the caller has it.
func (ws *Workers) Add() {
	ws.count++
	ws.engine.AllowOverlapLocked()
}

// Done counts a worker out.
func (ws *Workers) Done() {
	ws.count--
	ws.engine.Node.WakeSelf() // the wait record is out of date
}

// StartTask starts a request that only FinishTask completes.
func (ws *Workers) StartTask(owner int32, caller uintptr) *Request {
	return ws.engine.requests.start(task, owner, caller)
}

// FinishTask completes a task that has moved so many bytes.
func (ws *Workers) FinishTask(r *Request, bytes int) {
	r.Status.Bytes = bytes
	ws.engine.complete(r)
}

// Wait is a worker's wait: it sleeps until another caller's poll completes r.
func (ws *Workers) Wait(r *Request) error {
	if r.Done() {
		return nil
	}
	e := ws.engine
	x := e.sleepers.add(&e.memory, &e.sleepers.workers, r)
	e.Node.WakeSelf() // what the worker has started needs a poll
	e.waiters++
	for x.queue != 0 {
		e.Unlock()
		sys.BlockOnFutex(&x.futex, 1, 0)
		e.Lock()
	}
	e.waiters--
	e.sleepers.remove(&e.memory, x, r)
	return e.halted
}
