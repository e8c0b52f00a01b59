package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Special ranks and tags, with MPICH's values.
const (
	ProcNull  = -1
	AnySource = -2
	AnyTag    = -1
	MaxTag    = 1<<30 - 1
)

// Comm is what the engine needs of a communicator.
type Comm struct {
	// Context separates the communicator's messages from all others. It is even:
	// collectives use the next number.
	Context uint64
	Rank    int
	Members int     // in the group that Rank counts in
	Peers   []int32 // by the rank that a transfer names, which in an intercommunicator is a remote one
	// Owner is a door's name for the communicator, which its requests carry.
	Owner int32
	// PlansInvalid says that the ranks have disagreed about the size of a blocking collective, so
	// may have counted calls or rounds differently. No cached plan holds after that.
	PlansInvalid bool
	// In a profiled rank: the blocking collectives so far, or -1 if they are not to be entered in a journal.
	// While Batches is not ready for the next, no cached plan holds either.
	BatchDue   bool
	Logged     int
	ArrivalLog raw.Ref[counters.ArrivalLog]
	Batches    raw.Ref[Batches]

	// Collectives made so far, from which come their tags. Each form has its own range,
	// since programs written for MPICH do not always order one form against another.
	blocking, immediate, persistent, aside int32
	recent                                 raw.Ref[CachedPlan] // the entry of plans that was looked at last
	board                                  raw.Ref[Board]
	plans                                  *planCache
	brief                                  run
}

// Transfer is the arguments of a send, receive or probe.
type Transfer struct {
	Mode      Mode
	Data      Data
	Rank, Tag int
	Caller    uintptr
}

// ValidRank reports whether the transfer's rank is one that it may name.
func (c *Comm) ValidRank(t *Transfer) bool {
	return uint(t.Rank) < uint(len(c.Peers)) || t.Rank == ProcNull || t.Rank == AnySource && t.Mode == Receive
}

// ValidTag reports whether the transfer's tag is one that it may name.
func (t *Transfer) ValidTag() bool {
	return uint(t.Tag) <= MaxTag || t.Tag == AnyTag && t.Mode == Receive
}

func (c *Comm) key(t *Transfer) key {
	if t.Mode == Receive {
		return key{c.Context, int32(t.Rank), int32(t.Tag)}
	}
	return key{c.Context, int32(c.Rank), int32(t.Tag)}
}

// Prepare makes an inactive request for a valid transfer.
func (e *Engine) Prepare(c *Comm, t *Transfer) *Request {
	r := e.newRequest(t.Mode)
	r.key, r.data, r.Owner, r.Caller = c.key(t), t.Data, c.Owner, t.Caller
	r.Status.clear()
	r.data.hold(1)
	r.peer, r.order = int32(t.Rank), uint64(t.Rank)
	if t.Rank >= 0 {
		r.peer = c.Peers[t.Rank]
	}
	return r
}

// CopyData has a send that is about to start go from a copy of its data, which is freed when it completes.
func (e *Engine) CopyData(r *Request) {
	if r.data.size > 0 && r.peer != ProcNull {
		r.CopyDataTo(e.memory.allocFilled(r.data.size))
		r.ownsData = true
	}
}

// CopyDataTo is CopyData with memory of the caller's.
func (r *Request) CopyDataTo(addr uintptr) {
	r.data.Read(addr, 0, r.data.size)
	r.data.hold(-1)
	r.data = Bytes(addr, r.data.size)
}

// Start starts an inactive request.
func (e *Engine) Start(r *Request) {
	switch {
	case r.peer == ProcNull:
		if r.Partitioned() {
			e.startPartitioned(r)
			break
		}
		r.Status.Source = ProcNull
		e.complete(r)
	case r.mode == Receive:
		if e.ledger != 0 {
			e.noteReceive(r.key, r.data.size)
		}
		e.receive(r)
	default:
		e.send(r)
	}
	e.settle()
	if e.net.on && !r.blocking && r.parent == 0 {
		e.leaveRunning(r)
	}
}

// Begin is Prepare and Start.
func (e *Engine) Begin(c *Comm, t *Transfer) *Request {
	r := e.Prepare(c, t)
	if r.mode == Receive && r.peer != ProcNull && e.early.all.head == 0 && !e.net.on && e.ledger == 0 {
		r.phase = posted
		e.posted.add(r)
	} else {
		e.Start(r)
	}
	return r
}

// StartBlocking starts a valid transfer whose caller will wait for it straight
// away, and has found that AtOnce cannot make it.
func (e *Engine) StartBlocking(c *Comm, t *Transfer) *Request {
	r := e.Prepare(c, t)
	r.blocking = true
	e.Start(r)
	return r
}

var noSteps = plan.Plan{Parts: 1}

// StartExchange starts a valid send and receive as one request, whose status is the receive's.
// With replace the two may have the same buffer.
func (e *Engine) StartExchange(c *Comm, send, receive *Transfer, replace, blocking bool) *Request {
	n := e.newRun(e.newWhole(c, exchange), c, &noSteps, send.Caller)
	if !e.TryImmediate(c, send, nil) {
		r := e.Prepare(c, send)
		r.blocking = blocking
		if replace && receive.Rank != ProcNull {
			e.CopyData(r)
		}
		e.Start(n.adopt(r))
	}
	e.Start(n.adopt(e.Prepare(c, receive)))
	r := n.request.Ptr()
	e.interpret(n)
	if e.net.on && !blocking {
		e.leaveRunning(r)
	}
	return r
}

// settle runs the collectives that a call outside a poll has made ready.
func (e *Engine) settle() {
	if e.ready.head != 0 {
		e.runReady()
	}
}

// Probe reports the first message that a receive would match, without polling.
func (e *Engine) Probe(c *Comm, t *Transfer) (Status, bool) { return e.ProbeFor(c, t, false) }

// ProbeFor is Probe. With match, the message's sender can no longer cancel it, and MatchProbe must follow.
func (e *Engine) ProbeFor(c *Comm, t *Transfer, match bool) (Status, bool) {
	if t.Rank == ProcNull {
		return Status{Source: ProcNull, Tag: AnyTag}, true
	}
	m := e.findUncancelled(c.key(t), match)
	if m == nil {
		return Status{}, false
	}
	return Status{Source: m.key.source, Tag: m.key.tag, Bytes: m.size, Sent: m.size}, true
}

// MatchProbe takes the message that ProbeFor has just reported out of matching,
// and returns a request that holds it for StartProbed.
func (e *Engine) MatchProbe(c *Comm, t *Transfer) *Request {
	m := e.early.find(&e.memory, c.key(t))
	e.early.remove(m)
	r := e.Prepare(c, t)
	r.phase, r.source = probed, raw.Addr(m)
	return r
}

// StartProbed receives the message that r holds.
func (e *Engine) StartProbed(r *Request, data Data) {
	r.data = data
	r.data.hold(1)
	if e.ledger != 0 {
		e.noteReceive(r.key, data.size)
	}
	e.claim(r, raw.At[message](r.source))
	e.settle()
	if e.net.on {
		e.leaveRunning(r)
	}
}
