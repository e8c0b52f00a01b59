package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/counters"
)

// What the engine enters in the ledger of a profiled rank. Callers of the note methods have found that there is one.

// Counters returns the rank's, or nil. It needs no lock.
func (e *Engine) Counters() *counters.Counters { return e.ledger.Ptr() }

// BeginCall starts one of the program's calls, in a rank that has a ledger. It takes the lock itself.
func (e *Engine) BeginCall(name string, caller uintptr) counters.Call {
	e.Lock()
	c := e.Counters().Begin(name, caller)
	e.Unlock()
	return c
}

// EndCall ends it. It takes the lock itself.
func (e *Engine) EndCall(c counters.Call) {
	e.Lock()
	d := e.Counters()
	d.End(c)
	if d.Ended > c.At { // the run ends with this call
		d.Ended = d.Now()
	}
	e.Unlock()
}

func (k key) ofProgram() bool { return k.context&1 == 0 }

func (e *Engine) noteSend(l *link, k key, size int) {
	d := e.Counters()
	if k.ofProgram() {
		d.AddBytes(size, int64(l.peer))
		d.Message(counters.Sent, l.rank, k.context, k.tag)
	}
	if d.PausedAt != 0 || k.tag < leastTag || l.rank < 0 {
		return
	}
	t := d.Traffic(int(l.peer))
	t.Messages, t.Bytes = t.Messages+1, t.Bytes+int64(size)
	if l.wire != 0 {
		t.Over = counters.TCP
		if e.net.hasFabric && l.wire.Ptr().state != onSocket {
			t.Over = counters.Fabric
		}
	}
}

// leastTag is the least of the program's calls. Those below are the core's own.
const leastTag = AnyTag - 1 - MaxTag

func (e *Engine) noteReceive(k key, size int) {
	if k.ofProgram() {
		e.Counters().AddBytes(size, int64(k.source))
	}
}

// noteMatch is for a message that has met its receive, which is r unless that needed no request.
func (e *Engine) noteMatch(l *link, k key, r *Request) {
	if k.ofProgram() {
		e.Counters().Message(counters.Received, l.rank, k.context, k.tag)
		if r != nil {
			e.noteReason(l, r, counters.LateSender, 0)
		}
	}
}

// noteReason is for a request that met its other side so many nanoseconds ago.
func (e *Engine) noteReason(l *link, r *Request, pattern counters.Pattern, ago int64) {
	if !r.key.ofProgram() {
		return
	}
	d := e.Counters()
	r.reason = counters.Reason{At: d.Now() - ago, Cause: l.rank, Pattern: pattern}
	d.Latest = r.reason
	if r.parent != 0 {
		if whole := r.parent.Ptr().request.Ptr(); whole.reason.At < r.reason.At {
			whole.reason = r.reason
		}
	}
}

// noteEarly is for a message that no receive wants yet, but a probe may.
func (e *Engine) noteEarly(l *link, k key) {
	if d := e.Counters(); k.ofProgram() {
		d.Latest = counters.Reason{At: d.Now(), Cause: l.rank, Pattern: counters.LateSender}
	}
}

func (e *Engine) noteWait(w *wait) {
	w.call = e.Counters().Wait()
}

// noteWaited blames the part of a wait that came before its reason. One that is left from an earlier transfer lies before the wait.
func (e *Engine) noteWaited(w *wait) {
	d := e.Counters()
	reason := &d.Latest
	if r := w.goal.request.Ptr(); r != nil {
		reason = &r.reason
	}
	if e.met(w.goal) {
		d.AddWait(w.call.Site, reason.Pattern, reason.Cause, reason.At-w.call.At)
	}
	d.Open.Site = w.call.Site // another thread may have made calls meanwhile
}

// share returns the bytes in one item of the call, or in all if they vary.
func (call *Collective) share() int {
	return max(call.In.item, call.Out.item, call.In.bytes, call.Out.bytes)
}
