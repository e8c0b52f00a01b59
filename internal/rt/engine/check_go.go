package engine

import (
	"math"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// What the core's checker needs to see and do. No call pays for it otherwise.

// RendezvousID identifies an offered message among those that are under way to a rank.
type RendezvousID struct {
	Context     uint64
	Source, Tag int32
	Sender      uint32 // the number of the send's request
}

// RendezvousID returns that of a send's message.
func (r *Request) RendezvousID() RendezvousID {
	return RendezvousID{r.key.context, r.key.source, r.key.tag, r.id}
}

// Matched returns the ID of the offer that an active receive, or a matched probe, has taken, if any.
func (r *Request) Matched() (RendezvousID, bool) {
	if r.phase == probed {
		m := raw.At[message](r.source)
		return RendezvousID{m.key.context, m.key.source, m.key.tag, m.sender}, true
	}
	matched := r.phase != posted && r.peer != ProcNull && !r.Status.Cancelled
	return RendezvousID{r.key.context, r.Status.Source, r.Status.Tag, r.remote}, matched
}

// Queued reports whether a send has yet to tell its receiver of itself.
func (r *Request) Queued() bool { return r.phase == toSend }

// Postpone makes a collective's request active ahead of its RunCollective.
func (r *Request) Postpone(caller uintptr) { r.phase, r.Caller = running, caller }

// StartConsistencyCheck starts a plan that goes with a communicator's nth collective, of whatever form.
func (e *Engine) StartConsistencyCheck(c *Comm, nth uint32, p *plan.Plan, call *Collective) *Request {
	r := e.newWhole(c, collective)
	e.RunCollective(r, math.MinInt32+int32(nth&(MaxTag/4)), c, p, call)
	return r
}
