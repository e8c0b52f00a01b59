package core

import (
	"runtime"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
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

// setOperator sets the operator of a reduction, or returns an error if that is not defined on the type.
func (o *operation) setOperator(op Op, t *datatype.Type) error {
	if defined := o.call.SetOperator(op.Predefined, raw.RefTo(op.User), t); !defined {
		return badOp(op, t)
	}
	return nil
}

// plan returns the operation's plan, choosing an algorithm the first time.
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

// run carries the operation out and waits for it.
func (o *operation) run() error {
	p := o.on.p
	return p.Locked(func() error {
		steps, err := o.plan()
		if err != nil {
			return err
		}
		_, err = p.WaitAndFree(p.Engine.StartCollective(&o.on.Comm, steps, &o.call))
		runtime.KeepAlive(o)
		return err
	})
}

// Launch says how a collective that does not block is to run.
type Launch struct {
	Persistent bool // it waits for Process.Start, and can be started again
	Keep       any  // stays alive until the request is finished
}

// StartCollective starts a collective other than a v-collective, or makes a persistent request for it.
func (c *Comm) StartCollective(a Arguments, how Launch) (Request, error) {
	return c.launch(new(a.vector()), how, c.Owner, func(o *operation) error { return c.describe(&a, o) }, nil)
}

// StartVectorCollective starts a v-collective, or makes a persistent request for it. It keeps a's slices.
func (c *Comm) StartVectorCollective(a VectorArguments, how Launch) (Request, error) {
	return c.launch(&a, how, c.Owner, func(o *operation) error { return c.describeVector(&a, o) }, nil)
}

// launch makes the request for a collective and, unless it is persistent, starts it. finish is as in Hooks.
func (c *Comm) launch(a *VectorArguments, how Launch, owner int32, describe func(*operation) error, finish func()) (q Request, err error) {
	o, e, checker := new(operation), c.p.Engine, c.p.Checker
	if err := describe(o); err != nil {
		return q, err
	}
	inactive := how.Persistent || checker != nil
	err = c.p.Locked(func() error {
		r, tag := e.PrepareCollective(&o.on.Comm, inactive)
		r.Owner = owner
		start := func() error {
			o.call.Nonblocking = true
			e.Net.RecordFloatMode()
			steps, err := o.plan()
			if err == nil {
				e.RunCollective(r, tag, &o.on.Comm, steps.Plan, &o.call)
			}
			return err
		}
		q.r = c.p.Manage(r, Hooks{Keep: how.Keep, Start: start, Finish: finish})
		if inactive {
			return nil
		}
		return start()
	})
	if err != nil || checker == nil {
		return q, err
	}
	form := Nonblocking
	if how.Persistent {
		form = Persistent
	}
	return q, checker.Collective(c, *a, form, q.r)
}
