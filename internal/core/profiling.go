package core

import "github.com/tutti-mpi/tutti/internal/rt/counters"

// Profiled reports whether the job is, which all its ranks know alike.
func (p *Process) Profiled() bool { return p.Settings.Profiled }

// Counted reports whether the rank has a ledger. A door then brackets each call with the engine's BeginCall and EndCall.
func (p *Process) Counted() bool { return p.Engine.Profile.Counters() != nil }

// StartCounting gives the rank a ledger, unless it has one. No other rank need do so. Calls must not overlap.
func (p *Process) StartCounting() error {
	if p.Counted() {
		return nil
	}
	l, err := counters.OpenPrivate(p.size)
	if err != nil {
		return err
	}
	if err := p.Engine.Enter(); err != nil {
		return err
	}
	defer p.Engine.Unlock()
	p.Engine.Profile.Start(l)
	return nil
}

// Opened enters the call that has opened the process, once that is about to return.
func (p *Process) Opened(name string, caller uintptr) {
	p.record(func(l *counters.Counters) {
		call := l.Begin(name, caller)
		call.At = l.Began
		l.End(call)
		l.Rank, l.Joined = p.Peer(), l.Now()
	})
}

// Pcontrol switches profiling on or off.
func (p *Process) Pcontrol(on bool) { p.record(func(l *counters.Counters) { l.Switch(on) }) }

// EnterRegion starts a part of the program that the profile is to show by name.
func (p *Process) EnterRegion(name string) { p.record(func(l *counters.Counters) { l.Enter(name) }) }

// LeaveRegion ends it.
func (p *Process) LeaveRegion(name string) { p.record(func(l *counters.Counters) { l.Leave(name) }) }

func (p *Process) record(change func(*counters.Counters)) {
	if l := p.Engine.Profile.Counters(); l != nil {
		p.Engine.Lock()
		defer p.Engine.Unlock()
		change(l)
	}
}

// closeLedger is for the end of a rank's last session. It wants the engine's lock.
func (p *Process) closeLedger() {
	if l := p.Engine.Profile.Counters(); l != nil {
		l.Ended = l.Now()
	}
}

// record enters a tuning's state in the ledger, if it has a place there.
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
			tried[0].Time, tried = took, tried[1:]
		}
	}
}
