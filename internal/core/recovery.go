package core

import (
	"context"
	"math/bits"
	"runtime"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/agree"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/group"
)

// The calls of user-level failure mitigation (ULFM). Those that tell of failures cover both groups of an intercommunicator.

// ErrStillPending is the outcome of a receive from any source that was Interrupted, and has been matched since.
var ErrStillPending = engine.FailureError(engine.FailurePending, -1)

// register tells the engine who the members are, so that it can forward a revocation and count their failures.
func (c *Comm) register() {
	p, whole := c.p, c.Whole()
	p.Engine.Register(&whole.Comm)
	p.registered[whole.Context] = whole.group
	whole.registered = true
	if p.goroutines { // a Go program need not free its communicators
		whole.unregistering = runtime.AddCleanup(whole, func(context uint64) { p.unlessHalted(func() { p.unregister(context) }) }, whole.Context)
	}
}

func (c *Comm) unregister() {
	if whole := c.Whole(); whole.registered {
		whole.registered = false
		whole.unregistering.Stop()
		c.p.unregister(whole.Context)
	}
}

func (p *Process) unregister(context uint64) {
	p.Engine.Unregister(context)
	delete(p.registered, context)
}

// Revoke makes every call on the communicator fail, on all its members, but for Agree and Shrink. It does not wait for them.
func (c *Comm) Revoke() error {
	return c.p.Locked(func() error {
		c.p.Engine.Revoke(&c.Comm)
		return nil
	})
}

// Revoked reports whether this rank has heard of a Revoke.
func (c *Comm) Revoked() (bool, error) {
	return locked(c.p, func() (bool, error) {
		err := c.p.Engine.Progress()
		return c.p.Engine.Revoked(c.Context), err
	})
}

// Failed returns the members that this rank knows to have died, in the order in which it has heard of them.
func (c *Comm) Failed() (*group.Group, error) {
	return locked(c.p, func() (*group.Group, error) {
		e, whole := c.p.Engine, c.Whole()
		if err := e.Progress(); err != nil {
			return nil, err
		}
		var ranks []int
		for i := range e.FailedPeers() {
			if rank := whole.group.Rank(e.FailedPeer(i)); rank != Undefined {
				ranks = append(ranks, rank)
			}
		}
		return whole.group.Incl(ranks)
	})
}

// AckFailed acknowledges the first n of those, or all if there are fewer. It returns how many are acknowledged by now.
func (c *Comm) AckFailed(n int) (int, error) {
	if n < 0 {
		return 0, fault.New(fault.Arg, "the number of failures to acknowledge is %d, and must not be negative", n)
	}
	return locked(c.p, func() (int, error) {
		err := c.p.Engine.Progress()
		return c.p.Engine.Acknowledge(&c.Comm, n), err
	})
}

// Acked returns the members whose failures are acknowledged.
func (c *Comm) Acked() (*group.Group, error) {
	n, err := c.AckFailed(0)
	if err != nil {
		return nil, err
	}
	failed, err := c.Failed()
	if err != nil {
		return nil, err
	}
	return failed.Incl(group.Consecutive(0, n))
}

// decision is the outcome of an agreement among survivors.
type decision struct{ *engine.Agreement }

// hasFailed takes a rank of the Whole communicator.
func (d decision) hasFailed(rank int) bool {
	return rank/64 < len(d.Failed) && d.Failed[rank/64]>>(rank%64)&1 != 0
}

func (d decision) failures() (n int) {
	for _, word := range d.Failed {
		n += bits.OnesCount64(word)
	}
	return n
}

// startDeciding starts an agreement among the survivors. The first call that finds it complete calls
// decided, under the engine's lock, whose error becomes the request's.
func (c *Comm) startDeciding(own agree.Value, caller uintptr, decided func(decision) error) (Request, error) {
	p, whole, d := c.p, c.Whole(), decision{&engine.Agreement{Value: own}}
	if p.Engine.FaultTolerant {
		if whole.Size() > engine.MaxAgreeing {
			return Request{}, fault.New(fault.Comm, "it has %d ranks, and a fault-tolerant agreement can have %d", whole.Size(), engine.MaxAgreeing)
		}
		p.hasAgreed.Store(true)
		d.Failed = make([]uint64, (whole.Size()+63)/64)
	}
	return locked(p, func() (Request, error) {
		r, pending := p.Engine.StartAgreement(&whole.Comm, d.Agreement, caller), true
		r.Owner = c.Owner
		return Request{r: p.Manage(r, Hooks{Keep: Kept{d.Agreement, c}, Finish: func() {
			if pending {
				pending = false
				p.hooks[r.ID()].failure = decided(d)
			}
		}})}, nil
	})
}

func (p *Process) waitForDecision(q Request, err error) error {
	if err == nil {
		_, err = p.Wait(context.Background(), &q)
	}
	return err
}

// Agree returns the bitwise and of the survivors' flags; in an intercommunicator, of the remote group's. If some member has died
// and not all have acknowledged that, it also returns a fault.ProcFailed. All survivors return the same.
func (c *Comm) Agree(flag uint32, caller uintptr) (uint32, error) {
	err := c.p.waitForDecision(c.StartAgree(flag, func(agreed uint32) { flag = agreed }, caller))
	return flag, err
}

// StartAgree starts an Agree. The first call that finds it complete passes the result to store, under the engine's lock.
func (c *Comm) StartAgree(flag uint32, store func(uint32), caller uintptr) (Request, error) {
	own, local, remote := agree.Neutral(), 0, 0
	if c.inter != nil {
		local, remote = min(c.inter.localAt, 1), min(c.inter.remoteAt, 1)
	}
	own.Flags[local] = flag
	return c.startDeciding(own, caller, func(d decision) error {
		store(d.Flags[remote])
		if failures := d.failures(); failures > int(d.Acked) {
			return fault.New(fault.ProcFailed, "%d of the communicator's %d ranks have died, and some rank has acknowledged only %d", failures, c.Whole().Size(), d.Acked)
		}
		return nil
	})
}

// Shrink returns a communicator of the survivors, in their order. They all get the same one, whose members may have died since.
func (c *Comm) Shrink(caller uintptr) (*Comm, error) {
	made, q, err := c.StartShrink(caller)
	if err := c.p.waitForDecision(q, err); err != nil {
		return nil, err
	}
	return made, nil
}

// StartShrink starts a Shrink. Until the request is complete the communicator has c's groups, and must not be used.
func (c *Comm) StartShrink(caller uintptr) (*Comm, Request, error) {
	own := agree.Neutral()
	own.Context = c.newContext()
	made := c.p.newBareComm(own.Context, c.group)
	q, err := c.startDeciding(own, caller, func(d decision) error { return c.shrinkInto(made, d) })
	return made, q, err
}

func (c *Comm) shrinkInto(made *Comm, d decision) error {
	whole := c.Whole()
	var ranks []int
	for rank := range whole.Size() {
		if !d.hasFailed(rank) {
			ranks = append(ranks, rank)
		}
	}
	survivors, err := whole.group.Incl(ranks)
	if err != nil {
		return err
	}
	if c.inter == nil {
		made.setGroup(d.Context, survivors)
		made.countDynamicPeers()
	} else if remote := survivors.Difference(c.group); remote.Size() > 0 {
		made.setGroups(d.Context, survivors.Intersection(c.group), remote)
	} else {
		return fault.New(fault.ProcFailed, "every rank of the remote group has died")
	}
	made.register()
	return nil
}
