package core

import "github.com/tutti-mpi/tutti/internal/rt/engine"

// Windows is what package rma keeps for a rank.
type Windows interface{ Close() }

// Windows returns the rank's, which the first call makes.
func (p *Process) Windows(create func() Windows) Windows {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.windows == nil {
		p.windows = create()
	}
	return p.windows
}

func (p *Process) closeWindows() {
	p.mu.Lock()
	windows := p.windows
	p.mu.Unlock()
	if windows != nil {
		windows.Close()
	}
}

// Adopt hands one of the engine's requests to a door. Unless it is nil, verdict is asked
// whether that has failed once it is complete. Both want the engine's lock.
func (p *Process) Adopt(r *engine.Request, verdict func() error) Request {
	if verdict != nil {
		p.manage(r, extra{finishing: func() {
			if x := &p.extras[r.ID()]; x.failure == nil {
				x.failure = verdict()
			}
		}})
	}
	return Request{r: r}
}
