package core

import (
	"runtime"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// operation is a collective whose arguments have been checked. It holds the
// memory that call refers to, apart from the caller's own.
type operation struct {
	on      *Comm
	call    engine.Collective
	steps   *plan.Plan        // nil until an algorithm is chosen
	own     engine.CachedPlan // holds steps that are not from the cache
	in, out side
}

// side is one buffer of an operation.
type side struct {
	buffer engine.Items
	data   []buffer.Buffer
}

// plan chooses the steps, under the engine's lock.
func (o *operation) plan() (*engine.CachedPlan, error) {
	if o.steps != nil {
		o.own.Plan = o.steps
		return &o.own, nil
	}
	cached, err := o.on.planFor(&o.call)
	if err == nil {
		o.steps = cached.Plan
	}
	return cached, err
}

// run carries the operation out, unless describing it has failed with err.
func (o *operation) run(err error) error {
	if err != nil {
		return err
	}
	p := o.on.p
	if err := p.Engine.Enter(); err != nil {
		return err
	}
	defer p.Engine.Unlock()
	steps, err := o.plan()
	if err != nil {
		return err
	}
	_, err = p.block(p.Engine.StartCollective(&o.on.Comm, steps, &o.call))
	runtime.KeepAlive(o)
	return err
}

// Launch says how a collective that does not block is to run.
type Launch struct {
	Persistent bool // it waits for Process.Start, and can be started again
	Keep       any  // as in Transfer
}

// StartCollective is Collective without the wait.
func (c *Comm) StartCollective(a Arguments, how Launch) (Request, error) {
	return c.launchOrCheck(&a, how, func(o *operation) error { return c.describe(&a, o) }, nil)
}

// StartVaried is Varied without the wait. It keeps a's slices.
func (c *Comm) StartVaried(a VariedArguments, how Launch) (Request, error) {
	describe := func(o *operation) error { return c.describeVaried(&a, o) }
	if c.p.checker != nil {
		return c.launchChecked(&a, how, describe, nil)
	}
	return c.launch(how, describe, nil)
}

func (c *Comm) launch(how Launch, describe func(*operation) error, finishing func()) (Request, error) {
	o, e := new(operation), c.p.Engine
	if err := describe(o); err != nil {
		return Request{}, err
	}
	if err := e.Enter(); err != nil {
		return Request{}, err
	}
	defer e.Unlock()
	r, tag := e.PrepareCollective(&o.on.Comm, how.Persistent)
	r.Owner = c.Owner
	start := func() error {
		o.call.Nonblocking = true
		e.Net.RecordFloatMode()
		steps, err := o.plan()
		if err == nil {
			e.RunCollective(r, tag, &o.on.Comm, steps.Plan, &o.call)
		}
		return err
	}
	c.p.manage(r, extra{keep: how.Keep, start: start, finishing: finishing})
	if how.Persistent {
		return Request{r: r}, nil
	}
	return Request{r: r}, start()
}
