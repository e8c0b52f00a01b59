package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// A rank reaches a window on another node by sending orders, which the target's engine obeys as they come,
// in whichever call or goroutine polls. All else is ordinary messages in the window's own context:
//
//	origin                 target         origin                 target
//	order     ------->                    order     ------->
//	          <-------  answer, if        message   <------>     straight into the window, or out of it
//	                    it fetches                  <-------     receipt
//
// An answer needs no credits, since its receive is posted first. The origin bounds what is under way.

// The tags of a window's messages. They are also those of non-blocking collectives, which its communicator must never run.
const (
	AnswerTag      = iota
	RefusalTag     // carries the run of an order that is outside the window, ahead of any answer
	grantTag       // of a lock; its source is the lock's target, whoever sends it
	globalGrantTag // the same for the global lock, whose source is rank 0
	BypassTag      // carries the result of rmaop.Lock.Bypass
	PostTag        // from MPI_Win_post
	CompleteTag    // from MPI_Win_complete
	// From BulkTag on an origin numbers its long messages, in steps of two. The receipt has the next tag. Both have its rank as their source.
	BulkTag
)

// obeying is the Owner of a long message at its target. It is no door's name for anything.
const obeying = -1

// Exposure is a rank's own part of a window.
type Exposure struct {
	// Comm has the odd context of a communicator that is the window's alone.
	Comm     Comm
	Part     rmaop.Part
	Global   raw.Ref[rmaop.GlobalLock] // that of this node, or 0 once the rank has done with it
	RootSlot int                       // where rank 0 has exposed its part
}

// BeginAs is Begin, for a message that is matched as if it came from source.
func (e *Engine) BeginAs(c *Comm, t *Transfer, source int) *Request {
	r := e.Prepare(c, t)
	r.key.source = int32(source)
	e.Start(r)
	return r
}

// OneSided reports whether the request is part of an access to a window.
func (r *Request) OneSided() bool { return r.mode <= Receive && r.key.context&1 != 0 }

// SendOrder sends an order to the rank that has exposed its part in slot. tag is that of its long message, if any.
func (e *Engine) SendOrder(c *Comm, rank, slot, tag int, o *rmaop.Operation) {
	l := e.link(c.Peers[rank])
	rec := e.frame(l, orderRecord, o.Size())
	rec.key, rec.receiver, rec.size = key{c.Context, int32(c.Rank), int32(tag)}, uint32(slot), o.Size()
	o.Encode(raw.Addr(rec) + uintptr(headerSize))
	w := l.wire.Ptr()
	w.left = false
	if o.Fetch || o.Code >= rmaop.Receive || w.out.len() >= burstLimit {
		e.post(l)
	} else { // nothing depends on it before a flush, whose packet it can share
		e.markBusy(l)
		e.net.arm()
	}
}

// exposure returns the part that an order is for, or nil if it has none that the link's peer may use.
func (e *Engine) exposure(l *link, rec *record) *Exposure {
	if int(rec.receiver) >= e.net.parts.n {
		return nil
	}
	x := e.net.parts.at(int(rec.receiver))
	if x == nil || x.Comm.Context != rec.key.context || int(rec.key.source) >= len(x.Comm.Peers) || x.Comm.Peers[rec.key.source] != l.peer {
		return nil
	}
	return x
}

func (e *Engine) obey(l *link, rec *record) {
	var o rmaop.Operation
	x := e.exposure(l, rec)
	valid := o.Decode(raw.Addr(rec)+uintptr(headerSize), rec.size)
	if valid && x == nil && o.Code == rmaop.RecallLease { // the rank gave its lease back when it freed the window
		return
	}
	if !valid || x == nil {
		e.lose(l.wire.Ptr(), garbled)
		return
	}
	l.wire.Ptr().left = false
	if o.Code >= rmaop.AcquireLock {
		e.applyLockRequest(l, x, &o.Header, rec.key)
		return
	}
	part, guarded := &x.Part, x.Part.NeedsMutex(&o)
	if guarded {
		e.seize(&part.Control.Ptr().Mutex)
	}
	outside := part.Outside(&o)
	if outside != nil {
		*raw.At[rmaop.Run](e.answer(l, x.key(RefusalTag), int(unsafe.Sizeof(*outside)))) = *outside
		o.Runs, o.Bytes = 0, 0
	}
	if o.Code < rmaop.Receive {
		result, scratch := uintptr(0), e.memory.alloc(rmaop.ScratchSize)
		if o.Fetch {
			result = e.answer(l, x.key(AnswerTag), o.Bytes)
		}
		part.Apply(&o, result, scratch)
		e.memory.free(scratch, rmaop.ScratchSize)
	}
	if guarded {
		part.Control.Ptr().Mutex.Unlock()
	}
	if o.Fetch || outside != nil {
		e.post(l)
	}
	if o.Code >= rmaop.Receive {
		e.obeyBulk(x, &o, rec.key)
	}
}

func (x *Exposure) key(tag int32) key { return key{x.Comm.Context, int32(x.Comm.Rank), tag} }

// answer adds a frame for a message of n bytes, and returns where they go.
func (e *Engine) answer(l *link, k key, n int) uintptr {
	rec := e.frame(l, longRecord, n)
	rec.key, rec.size = k, n
	l.spent += price(n)
	return raw.Addr(rec) + uintptr(headerSize)
}

// seize cannot sleep, since it has the engine's lock. A guard is not held for long.
func (e *Engine) seize(g *rmaop.Mutex) {
	for !g.Try() {
		e.yield()
	}
}

func (e *Engine) obeyBulk(x *Exposure, o *rmaop.Operation, k key) {
	t := Transfer{Rank: int(k.source), Tag: int(k.tag), Data: Bytes(x.Part.Base+uintptr(o.Run(0).At), o.Bytes)}
	if o.Code == rmaop.Receive {
		t.Mode = Receive
	}
	r := e.BeginAs(&x.Comm, &t, t.Rank)
	r.Owner = obeying
	if r.Done() {
		e.obeyed(r)
	}
	e.Free(r)
}

// obeyed sends the receipt for a long message.
func (e *Engine) obeyed(r *Request) {
	l := e.link(r.peer)
	r.Owner = 0
	e.answer(l, key{r.key.context, r.key.source, r.key.tag + 1}, 0)
	e.post(l)
}

// NoteAccess enters the bytes of an access in the ledger, of which so many go to the peer in no message.
func (e *Engine) NoteAccess(peer int32, bytes, sent int) {
	e.Counters().AddBytes(bytes, int64(peer))
	if sent > 0 {
		e.noteSend(e.link(peer), key{context: 1}, sent)
	}
}
