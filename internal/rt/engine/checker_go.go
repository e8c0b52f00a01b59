package engine

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// What --check needs to see and do. No other call pays for it.

// RendezvousID identifies a rendezvous message among those that are under way to a rank.
type RendezvousID struct {
	Context     uint64
	Source, Tag int32
	Sender      uint32 // the number of the send's request
}

// RendezvousID returns that of a send's message.
func (r *Request) RendezvousID() RendezvousID {
	return RendezvousID{r.Key.Context, r.Key.Source, r.Key.Tag, r.id}
}

// Matched returns the ID of the RTS that an active receive, or a matched probe, has taken, if any.
func (r *Request) Matched() (RendezvousID, bool) {
	if m := r.message.Ptr(); r.phase == probed && m.rendezvous {
		return RendezvousID{m.Key.Context, m.Key.Source, m.Key.Tag, m.rts().SendID}, true
	}
	matched := r.phase != posted && r.phase != probed && r.peer != ProcNull && !r.Partitioned() && !r.Status.Cancelled
	return RendezvousID{r.Key.Context, r.Status.Source, r.Status.Tag, r.remoteID}, matched
}

// Queued reports whether a send has yet to send its first packet.
func (r *Request) Queued() bool { return r.phase == queuedSend }

// StartConsistencyCheck starts a plan that goes with a communicator's nth collective, of whatever form.
func (e *Engine) StartConsistencyCheck(c *Comm, nth uint32, p *plan.Plan, call *Collective) *Request {
	return e.runInternal(e.newOperation(c, checkTag(nth), nil, call), p)
}
