package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/mailbox"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/netconn"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// An origin reaches a window on another node by RMA packets, which the target's engine applies as they come,
// in whichever thread polls. All else is ordinary messages in the window's own context:
//
//	a short operation                     a long one
//	origin                 target         origin                 target
//	RMA       ------->                    RMA       ------->
//	          <-------  answer, if        message   <------>     straight into the window, or out of it
//	                    it fetches                  <-------     acknowledgement
//
// An answer needs no credits, since its receive is posted first. The origin bounds what is under way.

// The tags of a window's messages. They are also those of non-blocking collectives, which its communicator must never run.
const (
	AnswerTag      = iota
	RefusalTag     // carries the run of an operation that is outside the window, ahead of any answer
	grantTag       // of a lock; its source is the lock's target, whoever sends it
	globalGrantTag // the same for the global lock, whose source is rank 0
	BypassTag      // carries the result of rmaop.Lock.Bypass
	PostTag        // from MPI_Win_post
	CompleteTag    // from MPI_Win_complete
	// From BulkTag on an origin numbers its long messages, in steps of two. The acknowledgement has the next tag. Both have its rank as their source.
	BulkTag
)

// RMA is the engine's side of one-sided communication.
type RMA struct {
	engine    *Engine
	exposures arena.Vector[Exposure]   // by slot; nil where one has been withdrawn
	firstFree int                      // no slot below this is nil
	mailbox   raw.Ref[mailbox.Mailbox] // nil until polls serve it
}

// Exposure is a rank's own part of a window.
type Exposure struct {
	// Comm has the odd context of a communicator that is the window's alone.
	Comm     Comm
	Part     rmaop.Part
	Global   raw.Ref[rmaop.GlobalLock] // that of this node, or 0 once the rank has done with it
	RootSlot int                       // where rank 0 has exposed its part
}

func (x *Exposure) key(tag int32) match.Key {
	return match.Key{Context: x.Comm.Context, Source: int32(x.Comm.Rank), Tag: tag}
}

// OneSided reports whether the request is part of an access to a window.
func (r *Request) OneSided() bool { return r.mode <= Receive && r.Key.Internal() }

// BeginAs is Engine.Begin, for a message that is matched as if it came from source.
func (m *RMA) BeginAs(c *Comm, t *Transfer, source int) *Request {
	r := m.engine.Prepare(c, t)
	r.Key.Source = int32(source)
	m.engine.Start(r)
	return r
}

// Send sends an operation to a rank on another node that has exposed its part in slot. tag is that of its long message, if any.
func (m *RMA) Send(c *Comm, rank, slot, tag int, o *rmaop.Operation) {
	l := m.engine.link(c.Peers[rank])
	h, payload := l.conn.Ptr().Reserve(packet.RMA, o.Size())
	h.Key = match.Key{Context: c.Context, Source: int32(c.Rank), Tag: int32(tag)}
	packet.Body[packet.RMABody](h).Slot = uint32(slot)
	o.Encode(payload)
	// Nothing depends on a short put or accumulate before a flush, so it is held back to go with that.
	l.commitToNetwork(!o.Fetch && o.Code < rmaop.Receive)
}

// exposure returns the part that an RMA packet is for, or nil if it has none that the link's peer may use.
func (m *RMA) exposure(l *link, h *packet.Header) *Exposure {
	slot := int(packet.Body[packet.RMABody](h).Slot)
	if slot >= m.exposures.Len {
		return nil
	}
	x := m.exposures.At(slot)
	if x == nil || x.Comm.Context != h.Key.Context || int(h.Key.Source) >= len(x.Comm.Peers) || x.Comm.Peers[h.Key.Source] != l.peer {
		return nil
	}
	return x
}

// handle applies the operation in an RMA packet.
func (m *RMA) handle(l *link, h *packet.Header, payload uintptr) {
	var o rmaop.Operation
	x, valid := m.exposure(l, h), o.Decode(payload, h.Length())
	switch {
	case valid && x == nil && o.Code == rmaop.RecallLease: // the rank gave its lease back when it freed the window
	case !valid || x == nil:
		l.conn.Ptr().Close(netconn.ProtocolError)
	case o.Code >= rmaop.AcquireLock:
		m.applyLockRequest(l, x, &o.Header, h.Key)
	default:
		m.apply(l, x, &o)
		if o.Code >= rmaop.Receive {
			m.startBulk(x, &o, h.Key)
		}
	}
}

func (m *RMA) apply(l *link, x *Exposure, o *rmaop.Operation) {
	memory, part := &m.engine.memory, &x.Part
	locked := part.NeedsMutex(o)
	if locked {
		m.lock(&part.Control.Ptr().Mutex)
	}
	outside := part.Outside(o)
	if outside != nil {
		*raw.At[rmaop.Run](l.reserveAnswer(x.key(RefusalTag), int(unsafe.Sizeof(*outside)))) = *outside
		o.Runs, o.Bytes = 0, 0
	}
	if o.Code < rmaop.Receive {
		result, scratch := uintptr(0), memory.Alloc(rmaop.ScratchSize)
		if o.Fetch {
			result = l.reserveAnswer(x.key(AnswerTag), o.Bytes)
		}
		part.Apply(o, result, scratch)
		memory.Free(scratch, rmaop.ScratchSize)
	}
	if locked {
		part.Control.Ptr().Mutex.Unlock()
	}
	if o.Fetch || outside != nil {
		l.commitToNetwork(false)
	}
}

// reserveAnswer adds an eager message of n bytes to a connection, and returns where they go. commitToNetwork follows.
func (l *link) reserveAnswer(key match.Key, n int) uintptr {
	h, payload := l.conn.Ptr().Reserve(packet.Eager, n)
	h.Key = key
	l.credits.spent += cost(n)
	return payload
}

// lock cannot sleep, since the caller has the engine's lock. Such a mutex is not held for long.
func (m *RMA) lock(mutex *rmaop.Mutex) {
	for !mutex.Try() {
		m.engine.Yield()
	}
}

// startBulk starts the target's side of the message of a long operation.
func (m *RMA) startBulk(x *Exposure, o *rmaop.Operation, key match.Key) {
	t := Transfer{Rank: int(key.Source), Tag: int(key.Tag), Buffer: buffer.Bytes(x.Part.Base+uintptr(o.Run(0).At), o.Bytes)}
	if o.Code == rmaop.Receive {
		t.Mode = Receive
	}
	r := m.BeginAs(&x.Comm, &t, t.Rank)
	r.needsAck = true
	if r.Done() {
		m.acknowledge(r)
	}
	m.engine.Free(r)
}

// acknowledge tells the origin that the message of a long operation is complete.
func (m *RMA) acknowledge(r *Request) {
	l, key := m.engine.link(r.peer), r.Key
	key.Tag++
	l.reserveAnswer(key, 0)
	l.commitToNetwork(false)
}
