package core

import (
	"runtime"

	"github.com/tutti-mpi/tutti/internal/check"
)

func (a *Arguments) asVaried() *VariedArguments {
	return &VariedArguments{
		Kind: a.Kind, Send: Regions{Region: a.Send}, Recv: Regions{Region: a.Recv}, Root: a.Root, Op: a.Op, Neighbors: a.Neighbors, Caller: a.Caller,
	}
}

// runChecked runs a blocking collective, unless describing it has failed with err, once all ranks agree about it.
func (c *Comm) runChecked(a *VariedArguments, o *operation, err error) error {
	if err == nil {
		err = c.newAudit(a, check.Blocking).run()
	}
	err = o.run(err)
	runtime.KeepAlive(a)
	return err
}

func (c *Comm) collectiveChecked(a *Arguments) error {
	var o operation
	return c.runChecked(a.asVaried(), &o, c.describe(a, &o))
}

func (c *Comm) variedChecked(a *VariedArguments) error {
	var o operation
	return c.runChecked(a, &o, c.describeVaried(a, &o))
}

func (c *Comm) launchOrCheck(a *Arguments, how Launch, describe func(*operation) error, finishing func()) (Request, error) {
	if c.p.checker != nil {
		return c.launchChecked(a.asVaried(), how, describe, finishing)
	}
	return c.launch(how, describe, finishing)
}

// launchChecked is launch. A persistent collective is audited as it is made, which may wait for the
// other ranks. Any other is started by its audit, so ranks that disagree never get its result.
func (c *Comm) launchChecked(a *VariedArguments, how Launch, describe func(*operation) error, finishing func()) (Request, error) {
	p, k, form := c.p, c.p.checker, check.Immediate
	if how.Persistent {
		form = check.Persistent
	}
	q, err := c.launch(Launch{Persistent: true, Keep: how.Keep}, describe, nil)
	if err != nil {
		return Request{}, err
	}
	on := c
	if finishing != nil { // StartDup, whose broadcast is among the ranks of both groups
		on = c.whole()
	}
	u := on.newAudit(a, form)
	if how.Persistent {
		err = u.run()
	}
	if err = p.enterUnless(err); err != nil {
		return Request{}, err
	}
	defer p.Engine.Unlock()
	w := &watch{r: q.r, site: u.site, on: c, inputs: u.inputs}
	x := &p.extras[q.ID()]
	start := x.start
	x.start = func() error {
		k.begin(w)
		return start()
	}
	x.finishing = func() {
		k.end(w)
		if finishing != nil {
			finishing()
		}
	}
	q.r.Persistent = how.Persistent
	if how.Persistent {
		return q, nil
	}
	k.begin(w)
	q.r.Postpone(a.Caller)
	k.leaveRunning(u.start(func() {
		if p.Engine.Enter() == nil {
			defer p.Engine.Unlock()
			_ = start() // the arguments have passed, and a plan that does not block waits for nothing
		}
	}), u)
	return q, nil
}
