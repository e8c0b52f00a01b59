package core

import (
	"context"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// Probe is the arguments of a probe.
type Probe struct {
	Source, Tag int
	Block       bool // wait until there is a message
	Match       bool // take it out of matching, for StartMatched
	Caller      uintptr
}

// Probed is what a probe found.
type Probed struct {
	Found  bool
	Status Status
	// Message is set by a matched probe, unless the source is ProcNull.
	Message Request
}

// Probe looks for a message that a receive would match.
func (c *Comm) Probe(ctx context.Context, probe Probe) (Probed, error) {
	t := engine.Transfer{Mode: engine.Receive, Rank: probe.Source, Tag: probe.Tag, Caller: probe.Caller}
	if err := c.checkEnvelope(&t); err != nil {
		return Probed{}, err
	}
	e := c.p.Engine
	if err := e.Enter(); err != nil {
		return Probed{}, err
	}
	defer e.Unlock()
	var found Probed
	_, err := c.p.until(ctx, probe.Block, func() bool {
		found.Status, found.Found = e.Probe(&c.Comm, &t, probe.Match)
		if !found.Found && probe.Block {
			e.WaitRecord.ExpectMessage(&c.Comm, &t)
		}
		return found.Found
	})
	if found.Found && probe.Match && probe.Source != ProcNull {
		found.Message.r = e.MatchProbe(&c.Comm, &t)
		if c.p.checker != nil {
			c.watchProbed(found.Message.r, probe)
		}
	}
	return found, err
}

// until advances the engine until ready reports true, or without block at most once.
func (p *Process) until(ctx context.Context, block bool, ready func() bool) (bool, error) {
	for tried := false; !ready(); tried = true {
		var err error
		switch {
		case block:
			err = p.Engine.Wait(ctx, p.Engine.NextEvent())
		case tried:
			return false, nil
		default:
			err = p.Engine.Progress()
		}
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

// StartMatched starts to receive a message from a matched probe, which thereby
// becomes an ordinary request. keep is as in Transfer.
func (p *Process) StartMatched(message *Request, buffer Region, keep any) error {
	if err := checkRegion("receive", buffer); err != nil {
		return err
	}
	if err := p.Engine.Enter(); err != nil {
		return err
	}
	defer p.Engine.Unlock()
	if message.r == nil || !message.r.Probed() {
		return fault.New(fault.Request, "the message has already been received")
	}
	if p.checker != nil {
		p.checker.startMatched(message.r, buffer, keep)
		return nil
	}
	p.Engine.StartProbed(p.keep(message.r, keep), buffer.Buffer())
	return nil
}

// StartNowhere is StartMatched for what a matched probe of ProcNull stands for.
func (p *Process) StartNowhere(buffer Region, caller uintptr) (Request, error) {
	return p.newComm(selfContext, p.selfGroup()).Start(&Transfer{Mode: Receive, Buffer: buffer, Rank: ProcNull, Caller: caller})
}
