package core

import "github.com/tutti-mpi/tutti/internal/rt/counters"

// Profiled reports whether the job is being profiled. All its ranks give the same answer.
func (p *Process) Profiled() bool { return p.Settings.Profiled }

// Counted reports whether the rank keeps counters. A binding then brackets each call with the engine's BeginCall and
// EndCall.
func (p *Process) Counted() bool { return p.Engine.Profile.Counters() != nil }

// StartCounting gives the rank counters, unless it has them. No other rank need do so. No other call may be under way.
func (p *Process) StartCounting() error {
	if p.Counted() {
		return nil
	}
	c, err := counters.OpenPrivate(p.size)
	if err != nil {
		return err
	}
	return p.Locked(func() error {
		p.Engine.Profile.Start(c)
		return nil
	})
}

// Opened counts the call that has opened the process. The binding calls it as that call is about to return.
func (p *Process) Opened(name string, caller uintptr) {
	p.record(func(c *counters.Counters) {
		call := c.Begin(name, caller)
		call.At = c.InitStart
		c.End(call)
		c.Rank = p.Peer()
		c.InitEnd = c.Now()
	})
}

// Pcontrol switches profiling on or off.
func (p *Process) Pcontrol(on bool) { p.record(func(c *counters.Counters) { c.SetEnabled(on) }) }

// EnterRegion starts a part of the program that the profile is to show by name.
func (p *Process) EnterRegion(name string) { p.record(func(c *counters.Counters) { c.Enter(name) }) }

// LeaveRegion ends what EnterRegion started.
func (p *Process) LeaveRegion(name string) { p.record(func(c *counters.Counters) { c.Leave(name) }) }

// record changes the rank's counters, if it has any. It takes the lock.
func (p *Process) record(change func(*counters.Counters)) {
	if c := p.Engine.Profile.Counters(); c != nil {
		p.unlessHalted(func() { change(c) })
	}
}

// AddBytes adds to the bytes of the call that is being profiled.
func (p *Process) AddBytes(bytes int) { p.record(func(c *counters.Counters) { c.AddBytes(bytes, 0) }) }

// stopCounters records the end of the rank's last session.
func (p *Process) stopCounters() {
	if c := p.Engine.Profile.Counters(); c != nil {
		c.FinalizeEnd = c.Now()
	}
}

// record copies a tuning's state to the counters, if it has an entry there.
func (t *tuning) record() {
	a := t.entry
	if a == nil {
		return
	}
	a.Name.Set(t.chosen().Name)
	a.Forced = t.key.forced == t.chosen()
	if t.tuner == nil {
		return
	}
	tried := a.Tried[:]
	for i, took := range t.tuner.Times {
		if took > 0 && len(tried) > 0 {
			tried[0].Name.Set(t.candidates[i].Name)
			tried[0].Time = took
			tried = tried[1:]
		}
	}
}
