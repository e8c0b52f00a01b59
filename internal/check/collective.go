package check

import (
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// Collective implements core.Checker. A persistent collective is checked as it is made, which may wait for the other
// ranks. A non-blocking one is started by its check, so ranks that disagree never get its result.
func (k *checker) Collective(c *core.Comm, a core.VectorArguments, form core.Form, r *engine.Request) error {
	u := k.newConsistencyCheck(c, &a, form)
	return k.p.Locked(func() error {
		if form == core.Blocking {
			return u.run()
		}
		q := &request{k: k, r: r, site: u.site, on: c, inputs: u.inputs}
		inner := k.p.HooksOf(r)
		start := func() error {
			q.begin()
			return inner.Start()
		}
		finish := func() {
			q.end()
			if inner.Finish != nil {
				inner.Finish()
			}
		}
		k.p.Manage(r, core.Hooks{Keep: inner.Keep, Start: start, Finish: finish, Observer: q})
		if form == core.Persistent {
			return u.run()
		}
		r.Persistent = false
		q.begin()
		r.Postpone(a.Caller)
		k.leaveRunning(u.start(func() {
			_ = k.p.Locked(inner.Start) // the arguments are valid, so it fails only on a halted rank
		}), u)
		return nil
	})
}
