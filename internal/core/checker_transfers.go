package core

import (
	"cmp"
	"context"
	"strings"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// watchTransfer checks a transfer's arguments. It comes before the lock.
func (c *Comm) watchTransfer(t *Transfer) (*watch, error) {
	if err := c.check(t, new(engine.Transfer)); err != nil {
		return nil, err
	}
	k := c.p.checker
	w := &watch{site: k.site(k.callName(), t.Caller), on: c, t: new(*t)}
	if t.Mode <= Synchronous && t.Rank != ProcNull {
		w.inputs = []Region{t.Buffer}
	}
	return w, nil
}

// asStarted returns the engine's arguments, in which every send is synchronous.
func (w *watch) asStarted() *engine.Transfer {
	t := &engine.Transfer{Mode: engine.Synchronous, Buffer: w.t.Buffer.Buffer(), Rank: w.t.Rank, Tag: w.t.Tag, Caller: w.t.Caller}
	if w.receives() {
		t.Mode = engine.Receive
	}
	return t
}

// prepare makes the inactive request of a transfer. If certain, the program cannot cancel it.
func (k *checker) prepare(w *watch, certain bool) *engine.Request {
	p, t := k.p, w.asStarted()
	if w.t.Mode == Buffered {
		t.Rank = ProcNull // as in Comm.prepare
	}
	w.r = p.Engine.Prepare(&w.on.Comm, t)
	start := func() error {
		if w.t.Mode == Buffered {
			err := w.on.sendBuffered(w.asStarted(), func(r *engine.Request) {
				k.buffered[r] = w
				k.announce(w, r, true)
			})
			if err != nil {
				return err
			}
		} else if w.sends() {
			k.announce(w, w.r, certain)
		}
		k.begin(w)
		p.Engine.Start(w.r)
		return nil
	}
	return p.manage(w.r, extra{keep: w.t.Keep, start: start, finishing: func() { k.end(w) }})
}

// start is prepare and Process.start.
func (k *checker) start(w *watch, certain bool) (Request, error) {
	r := k.prepare(w, certain)
	if err := k.p.start(r); err != nil {
		k.p.release(r)
		return Request{}, err
	}
	return Request{r: r}, nil
}

// startChecked is Start and Persist.
func (c *Comm) startChecked(t *Transfer, persistent bool) (Request, error) {
	w, err := c.watchTransfer(t)
	if err = c.p.enterUnless(err); err != nil {
		return Request{}, err
	}
	defer c.p.Engine.Unlock()
	if !persistent {
		return c.p.checker.start(w, false)
	}
	r := c.p.checker.prepare(w, false)
	r.Persistent = true
	return Request{r: r}, nil
}

// enterUnless takes the engine's lock, unless there is an error to return.
func (p *Process) enterUnless(err error) error {
	if err != nil {
		return err
	}
	return p.Engine.Enter()
}

func (c *Comm) doChecked(t *Transfer, s *Status) error {
	w, err := c.watchTransfer(t)
	if err = c.p.enterUnless(err); err != nil {
		return err
	}
	defer c.p.Engine.Unlock()
	q, err := c.p.checker.start(w, true)
	if err != nil {
		return err
	}
	status, err := c.p.wait(context.Background(), &q)
	if t.Mode == Receive {
		*s = status
	}
	return err
}

// startExchangeChecked starts the two halves apart, and returns with the engine's lock unless it fails.
// The engine's own exchange would hide which message its receive has matched.
func (c *Comm) startExchangeChecked(send, receive *Transfer, copied bool) (out, in Request, err error) {
	k := c.p.checker
	sender, sendErr := c.watchTransfer(send)
	receiver, err := c.watchTransfer(receive)
	if err = c.p.enterUnless(cmp.Or(sendErr, err)); err != nil {
		return out, in, err
	}
	sender.r = c.p.manage(c.p.Engine.Prepare(&c.Comm, sender.asStarted()), extra{keep: send.Keep, finishing: func() { k.end(sender) }})
	if copied {
		c.p.Engine.CopyData(sender.r)
		sender.inputs = nil
	}
	k.announce(sender, sender.r, true)
	k.begin(sender)
	c.p.Engine.Start(sender.r)
	in, _ = k.start(receiver, true) // only a buffered send can fail
	return Request{r: sender.r}, in, nil
}

func (c *Comm) exchangeChecked(send, receive *Transfer, replace bool) (Status, error) {
	out, in, err := c.startExchangeChecked(send, receive, replace)
	if err != nil {
		return Status{}, err
	}
	defer c.p.Engine.Unlock()
	status, err := c.p.wait(context.Background(), &in)
	_, sendErr := c.p.wait(context.Background(), &out)
	return status, cmp.Or(err, sendErr)
}

// startExchangeAlone returns the receive's request, and leaves a copy of the message to be sent.
func (c *Comm) startExchangeAlone(send, receive *Transfer, replace bool) (Request, error) {
	out, in, err := c.startExchangeChecked(send, receive, true)
	if err != nil {
		return Request{}, err
	}
	defer c.p.Engine.Unlock()
	k := c.p.checker
	if w := k.open[in.r]; !replace && send.Rank != ProcNull {
		w.inputs, w.other = []Region{send.Buffer}, k.open[out.r]
		w.sum = k.checksum(w.inputs)
	}
	k.adopt(out.r)
	return in, nil
}

// watchProbed watches the message that a matched probe has just taken. It lets go of the lock for a moment.
func (c *Comm) watchProbed(r *engine.Request, probe Probe) {
	k := c.p.checker
	w := &watch{r: r, on: c, t: &Transfer{Mode: Receive, Rank: probe.Source, Tag: probe.Tag}}
	k.begin(w)
	k.claim(w)
	c.p.Engine.Unlock()
	site := k.site(k.callName(), probe.Caller)
	c.p.Engine.Lock()
	w.site = site
}

// startMatched is the end of StartMatched.
func (k *checker) startMatched(r *engine.Request, buffer Region, keep any) {
	w := k.open[r]
	if name := k.callName(); !strings.Contains(w.site, name) {
		w.site += ", with " + name + ","
	}
	w.t.Buffer = buffer
	k.p.Engine.StartProbed(k.p.manage(r, extra{keep: keep, finishing: func() { k.end(w) }}), buffer.Buffer())
}
