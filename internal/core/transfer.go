package core

import (
	"cmp"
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

// check checks a transfer's arguments, and converts them to the engine's.
func (c *Comm) check(t *Transfer, out *engine.Transfer) error {
	name := "send"
	out.Mode = engine.Mode(t.Mode)
	out.Rank, out.Tag, out.Caller = t.Rank, t.Tag, t.Caller
	switch t.Mode {
	case Receive:
		name = "receive"
	case Buffered:
		out.Mode = engine.Standard
	}
	if !t.Buffer.Valid() {
		return CheckRegion(name, t.Buffer)
	}
	out.Buffer = t.Buffer.Buffer()
	return c.checkEnvelope(out)
}

// SendInline is the fast path for a standard send of a few contiguous bytes. If it reports false it has done nothing, and
// the caller falls back on Do.
func (c *Comm) SendInline(rank, tag int, addr uintptr, size int) bool {
	e := c.p.Engine
	e.Lock()
	sent := c.p.Checker == nil && !e.Halted() && e.SendInline(&c.Comm, rank, tag, addr, size)
	e.Unlock()
	return sent
}

// Do sends or receives, and returns when that is complete. It fills in s for a receive.
func (c *Comm) Do(t *Transfer, s *Status) error {
	var et engine.Transfer
	if err := c.check(t, &et); err != nil {
		return err
	}
	if c.p.Checker != nil {
		return c.doChecked(t, s)
	}
	if err := c.p.Engine.Enter(); err != nil {
		return err
	}
	e := c.p.Engine
	defer e.Unlock()
	if t.Mode == Buffered {
		return c.SendBuffered(&et, nil)
	}
	var err error
	if done := e.TryWithoutRequest(&c.Comm, &et, s); !done {
		var status Status
		status, err = c.p.WaitAndFree(e.StartBlocking(&c.Comm, &et))
		if t.Mode == Receive {
			*s = status
		}
	}
	runtime.KeepAlive(t.Buffer.Type)
	return err
}

func (c *Comm) doChecked(t *Transfer, s *Status) error {
	q, err := c.p.Checker.Transfer(c, *t, Blocking)
	if err != nil {
		return err
	}
	status, err := c.p.Wait(context.Background(), &q)
	if t.Mode == Receive {
		*s = status
	}
	return err
}

// Start starts a send or a receive.
func (c *Comm) Start(t *Transfer) (Request, error) { return c.newTransfer(t, Nonblocking) }

// Persist makes an inactive request that Process.Start starts, as often as wanted.
func (c *Comm) Persist(t *Transfer) (Request, error) { return c.newTransfer(t, Persistent) }

func (c *Comm) newTransfer(t *Transfer, form Form) (Request, error) {
	var et engine.Transfer
	if err := c.check(t, &et); err != nil {
		return Request{}, err
	}
	if c.p.Checker != nil {
		return c.p.Checker.Transfer(c, *t, form)
	}
	var r *engine.Request
	err := c.p.Locked(func() (err error) {
		r = c.prepare(t, &et)
		if form == Persistent {
			r.Persistent = true
			return nil
		}
		err = c.p.start(r)
		if err != nil {
			c.p.Release(r)
			r = nil
		}
		return err
	})
	return Request{r: r}, err
}

// prepare makes the inactive request for a transfer.
func (c *Comm) prepare(t *Transfer, et *engine.Transfer) *engine.Request {
	if t.Mode != Buffered {
		return c.p.keep(c.p.Engine.Prepare(&c.Comm, et), t.Keep)
	}
	// The copy has its own request. This one goes nowhere, so it completes at once.
	nowhere, send := *et, *et
	nowhere.Rank = ProcNull
	r := c.p.Engine.Prepare(&c.Comm, &nowhere)
	return c.p.Manage(r, Hooks{Keep: t.Keep, Start: func() error {
		err := c.SendBuffered(&send, nil)
		if err == nil {
			c.p.Engine.Start(r)
		}
		return err
	}})
}

// Exchange does a standard send and a receive together. With replace the two may have the same buffer.
func (c *Comm) Exchange(send, receive *Transfer, replace bool) (Status, error) {
	return c.exchange(send, receive, replace, Blocking, new(Request))
}

// StartExchange starts an Exchange.
func (c *Comm) StartExchange(send, receive *Transfer, replace bool) (q Request, err error) {
	_, err = c.exchange(send, receive, replace, Nonblocking, &q)
	return q, err
}

// exchange starts an exchange as q and, if it is blocking, waits for it.
func (c *Comm) exchange(send, receive *Transfer, replace bool, form Form, q *Request) (status Status, err error) {
	p := c.p
	var out, in engine.Transfer
	if err := c.check(send, &out); err != nil {
		return status, err
	}
	if err := c.check(receive, &in); err != nil {
		return status, err
	}
	if p.Checker != nil {
		var sent Request
		sent, *q, err = p.Checker.Exchange(c, *send, *receive, replace, form)
		if err != nil || form != Blocking {
			return status, err
		}
		status, err = p.Wait(context.Background(), q)
		_, sendErr := p.Wait(context.Background(), &sent)
		return status, cmp.Or(err, sendErr)
	}
	var keep any
	if send.Keep != nil || receive.Keep != nil {
		keep = [...]any{send.Keep, receive.Keep}
	}
	err = p.Locked(func() (err error) {
		q.r = p.keep(p.Engine.StartExchange(&c.Comm, &out, &in, replace, form == Blocking), keep)
		if form == Blocking {
			status, err = p.wait(context.Background(), q)
		}
		return err
	})
	return status, err
}
