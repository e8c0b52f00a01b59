package core

import (
	"context"
	"runtime"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// Mode is what a transfer does. A ready send is a standard one.
type Mode uint8

// The modes.
const (
	Standard    = Mode(engine.Standard)
	Synchronous = Mode(engine.Synchronous)
	Receive     = Mode(engine.Receive)
	Buffered    = Receive + 1
)

// Transfer is the arguments of a send or a receive.
type Transfer struct {
	Mode      Mode
	Buffer    Region
	Rank, Tag int
	Caller    uintptr
	// Keep, if not nil, stays alive until the transfer's request is finished.
	Keep any
}

// check turns valid arguments into the engine's.
func (c *Comm) check(t *Transfer, out *engine.Transfer) error {
	name := "send"
	out.Mode, out.Rank, out.Tag, out.Caller = engine.Mode(t.Mode), t.Rank, t.Tag, t.Caller
	switch t.Mode {
	case Receive:
		name = "receive"
	case Buffered:
		out.Mode = engine.Standard
	}
	if !t.Buffer.Valid() {
		return checkRegion(name, t.Buffer)
	}
	out.Buffer = t.Buffer.Buffer()
	return c.checkEnvelope(out)
}

// enter checks a transfer and, if it is valid, takes the engine's lock.
func (c *Comm) enter(t *Transfer, out *engine.Transfer) error {
	if err := c.check(t, out); err != nil {
		return err
	}
	return c.p.Engine.Enter()
}

// SendTiny is a shortcut for a standard send of a few contiguous bytes. If it
// reports false it has done nothing, and Do must make the send or word its error.
func (c *Comm) SendTiny(rank, tag int, addr uintptr, size int) bool {
	e := c.p.Engine
	e.Lock()
	sent := c.p.checker == nil && !e.Halted() && e.SendInline(&c.Comm, rank, tag, addr, size)
	e.Unlock()
	return sent
}

// Do sends or receives, and returns when that is complete. It fills in s for a receive.
func (c *Comm) Do(t *Transfer, s *Status) error {
	if c.p.checker != nil {
		return c.doChecked(t, s)
	}
	var et engine.Transfer
	if err := c.enter(t, &et); err != nil {
		return err
	}
	if e := c.p.Engine; t.Mode != Buffered && e.TryImmediate(&c.Comm, &et, s) {
		e.Unlock()
		runtime.KeepAlive(t.Buffer.Type)
		return nil
	}
	return c.doSlowly(t, &et, s)
}

func (c *Comm) doSlowly(t *Transfer, et *engine.Transfer, s *Status) error {
	defer c.p.Engine.Unlock()
	if t.Mode == Buffered {
		return c.sendBuffered(et, nil)
	}
	status, err := c.p.block(c.p.Engine.StartBlocking(&c.Comm, et))
	runtime.KeepAlive(t.Buffer.Type)
	if t.Mode == Receive {
		*s = status
	}
	return err
}

// block waits for a request that only the caller knows of, and frees it.
func (p *Process) block(r *engine.Request) (Status, error) {
	if err := p.Engine.Wait(context.Background(), r.Goal()); err != nil {
		return Status{}, err
	}
	status, err := r.Status, outcome(r)
	p.Engine.Free(r)
	return status, err
}

// Start starts a send or a receive.
func (c *Comm) Start(t *Transfer) (Request, error) {
	if c.p.checker != nil {
		return c.startChecked(t, false)
	}
	var et engine.Transfer
	if err := c.enter(t, &et); err != nil {
		return Request{}, err
	}
	defer c.p.Engine.Unlock()
	r := c.prepare(t, &et)
	if err := c.p.start(r); err != nil {
		c.p.release(r)
		return Request{}, err
	}
	return Request{r: r}, nil
}

// Persist makes an inactive request that Process.Start starts, as often as wanted.
func (c *Comm) Persist(t *Transfer) (Request, error) {
	if c.p.checker != nil {
		return c.startChecked(t, true)
	}
	var et engine.Transfer
	if err := c.enter(t, &et); err != nil {
		return Request{}, err
	}
	defer c.p.Engine.Unlock()
	r := c.prepare(t, &et)
	r.Persistent = true
	return Request{r: r}, nil
}

func (c *Comm) prepare(t *Transfer, et *engine.Transfer) *engine.Request {
	if t.Mode != Buffered {
		return c.p.keep(c.p.Engine.Prepare(&c.Comm, et), t.Keep)
	}
	// The copy has its own request. This one goes nowhere, so it completes at once.
	nowhere, send := *et, *et
	nowhere.Rank = ProcNull
	r := c.p.Engine.Prepare(&c.Comm, &nowhere)
	return c.p.manage(r, extra{keep: t.Keep, start: func() error {
		err := c.sendBuffered(&send, nil)
		if err == nil {
			c.p.Engine.Start(r)
		}
		return err
	}})
}

// startExchange returns with the engine's lock, unless it fails.
func (c *Comm) startExchange(send, receive *Transfer, replace, blocking bool) (*engine.Request, error) {
	var out, in engine.Transfer
	if err := c.check(send, &out); err != nil {
		return nil, err
	}
	if err := c.enter(receive, &in); err != nil {
		return nil, err
	}
	var keep any
	if send.Keep != nil || receive.Keep != nil {
		keep = [...]any{send.Keep, receive.Keep}
	}
	return c.p.keep(c.p.Engine.StartExchange(&c.Comm, &out, &in, replace, blocking), keep), nil
}

// Exchange does a standard send and a receive together. With replace the two
// may have the same buffer.
func (c *Comm) Exchange(send, receive *Transfer, replace bool) (Status, error) {
	if c.p.checker != nil {
		return c.exchangeChecked(send, receive, replace)
	}
	r, err := c.startExchange(send, receive, replace, true)
	if err != nil {
		return Status{}, err
	}
	defer c.p.Engine.Unlock()
	return c.p.wait(context.Background(), &Request{r: r})
}

// StartExchange starts what Exchange does.
func (c *Comm) StartExchange(send, receive *Transfer, replace bool) (Request, error) {
	if c.p.checker != nil {
		return c.startExchangeAlone(send, receive, replace)
	}
	r, err := c.startExchange(send, receive, replace, false)
	if err == nil {
		c.p.Engine.Unlock()
	}
	return Request{r: r}, err
}
