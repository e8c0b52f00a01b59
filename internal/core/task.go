package core

import "github.com/tutti-mpi/tutti/internal/rt/engine"

// Task is work that a request stands for. It returns the number of bytes for the request's status.
type Task func() (int, error)

// Lane runs tasks in the background, one at a time and in order. Its zero value is empty.
type Lane struct {
	waiting []queuedTask // under the engine's lock; the first is under way
}

type queuedTask struct {
	r    *engine.Request
	task Task
}

// StartTask adds a task to a queue or, if that is nil, runs it now. A queued task may communicate only through an
// InternalComm with Background set.
func (c *Comm) StartTask(l *Lane, task Task, caller uintptr) (Request, error) {
	p := c.p
	if err := p.Engine.Enter(); err != nil {
		return Request{}, err
	}
	defer p.Engine.Unlock()
	entry := queuedTask{p.Manage(p.Engine.Workers.StartTask(c.Owner, caller), Hooks{}), task}
	if l == nil {
		return Request{r: entry.r}, p.runTask(entry)
	}
	l.waiting = append(l.waiting, entry)
	if len(l.waiting) == 1 {
		p.Engine.Workers.Add()
		go p.runQueue(l)
	}
	return Request{r: entry.r}, nil
}

// runTask runs a task and completes its request. It releases the lock meanwhile, and fails only if the rank has been
// halted.
func (p *Process) runTask(entry queuedTask) error {
	p.Engine.Unlock()
	bytes, failure := entry.task()
	if err := p.Engine.Enter(); err != nil {
		p.Engine.Lock()
		return err
	}
	p.hooks[entry.r.ID()].failure = failure
	p.Engine.Workers.FinishTask(entry.r, bytes)
	return nil
}

func (p *Process) runQueue(l *Lane) {
	if p.Engine.Enter() != nil {
		return
	}
	defer p.Engine.Unlock()
	for ; len(l.waiting) > 0; l.waiting = l.waiting[1:] {
		if p.runTask(l.waiting[0]) != nil {
			return
		}
		l.waiting[0] = queuedTask{}
	}
	p.Engine.Workers.Done()
}

// Drain waits until a queue of tasks is empty.
func (p *Process) Drain(l *Lane) error {
	if err := p.Engine.Enter(); err != nil {
		return err
	}
	defer p.Engine.Unlock()
	return p.WaitUntil(func() bool { return len(l.waiting) == 0 })
}
