package core

import (
	"context"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// Task is work that a request stands for. It returns the bytes for the request's status.
type Task func() (int, error)

// Lane does tasks in the background, one at a time and in order. The zero Lane is idle.
type Lane struct {
	waiting []laneEntry // under the engine's lock; the first is under way
}

type laneEntry struct {
	r    *engine.Request
	task Task
}

// StartTask adds a task to a lane or, if that is nil, does it now. The task may communicate only through a background Team.
func (c *Comm) StartTask(l *Lane, task Task, caller uintptr) (Request, error) {
	p := c.p
	if err := p.Engine.Enter(); err != nil {
		return Request{}, err
	}
	defer p.Engine.Unlock()
	entry := laneEntry{p.manage(p.Engine.Workers.StartTask(c.Owner, caller), extra{}), task}
	if l == nil {
		return Request{r: entry.r}, p.do(entry)
	}
	l.waiting = append(l.waiting, entry)
	if len(l.waiting) == 1 {
		p.Engine.Workers.Add()
		go p.work(l)
	}
	return Request{r: entry.r}, nil
}

// do lets go of the lock meanwhile. It fails only if the rank has been halted.
func (p *Process) do(entry laneEntry) error {
	p.Engine.Unlock()
	bytes, failure := entry.task()
	if err := p.Engine.Enter(); err != nil {
		p.Engine.Lock()
		return err
	}
	p.extras[entry.r.ID()].failure = failure
	p.Engine.Workers.FinishTask(entry.r, bytes)
	return nil
}

func (p *Process) work(l *Lane) {
	if p.Engine.Enter() != nil {
		return
	}
	defer p.Engine.Unlock()
	for ; len(l.waiting) > 0; l.waiting = l.waiting[1:] {
		if p.do(l.waiting[0]) != nil {
			return
		}
		l.waiting[0] = laneEntry{}
	}
	p.Engine.Workers.Done()
}

// Drain waits until a lane is idle.
func (p *Process) Drain(l *Lane) error {
	if err := p.Engine.Enter(); err != nil {
		return err
	}
	defer p.Engine.Unlock()
	_, err := p.until(context.Background(), true, func() bool { return len(l.waiting) == 0 })
	return err
}
