package core

import "github.com/tutti-mpi/tutti/internal/rt/engine"

// Task is work that a request stands for. It returns the number of bytes for the request's status.
type Task func() (int, error)

// TaskQueue runs tasks in the background, one at a time and in order. Its zero value is empty.
type TaskQueue struct {
	waiting []queuedTask // under the engine's lock; the first is under way
}

type queuedTask struct {
	r    *engine.Request
	task Task
}

// StartTask adds a task to a queue or, if that is nil, runs it now. A queued task may communicate only through an
// InternalComm with Background set.
func (c *Comm) StartTask(l *TaskQueue, task Task, caller uintptr) (Request, error) {
	p, entry := c.p, queuedTask{task: task}
	err := p.Locked(func() error {
		entry.r = p.Manage(p.Engine.Workers.StartTask(c.Owner, caller), Hooks{})
		if l != nil {
			l.waiting = append(l.waiting, entry)
			if len(l.waiting) == 1 {
				p.Engine.Workers.Add()
				go p.runQueue(l, entry)
			}
		}
		return nil
	})
	if err == nil && l == nil {
		err = p.runTask(entry, func() {})
	}
	return Request{r: entry.r}, err
}

// runTask runs a task, and then takes the lock to complete its request and call then.
// It fails only if the rank has been halted.
func (p *Process) runTask(entry queuedTask, then func()) error {
	bytes, failure := entry.task()
	return p.Locked(func() error {
		p.hooks[entry.r.ID()].failure = failure
		p.Engine.Workers.FinishTask(entry.r, bytes)
		then()
		return nil
	})
}

// runQueue runs a queue's tasks, of which next is the first, until there are no more. It takes the lock.
func (p *Process) runQueue(l *TaskQueue, next queuedTask) {
	pop := func() {
		l.waiting[0] = queuedTask{}
		l.waiting = l.waiting[1:]
		if len(l.waiting) > 0 {
			next = l.waiting[0]
		} else {
			next = queuedTask{}
			p.Engine.Workers.Done()
		}
	}
	for next.r != nil {
		if err := p.runTask(next, pop); err != nil {
			return
		}
	}
}

// Drain waits until a queue of tasks is empty.
func (p *Process) Drain(l *TaskQueue) error {
	return p.Locked(func() error { return p.WaitUntil(func() bool { return len(l.waiting) == 0 }) })
}
