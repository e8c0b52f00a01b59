package core

// Windows is the state that package rma keeps for a rank.
type Windows interface{ Close() }

// Windows returns the rank's state for windows, which the first call makes with create.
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
