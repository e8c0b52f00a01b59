package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/netconn"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Profiler enters what the engine does in the counters of a profiled rank. Callers of its count methods have checked On.
type Profiler struct {
	engine   *Engine
	counters raw.Ref[counters.Counters] // or nil
	alone    bool                       // other ranks may have no counters, so nothing collective may depend on them
}

// On reports whether the rank has counters.
func (p *Profiler) On() bool { return p.counters != 0 }

// Counters returns the rank's counters, or nil. It needs no lock.
func (p *Profiler) Counters() *counters.Counters { return p.counters.Ptr() }

// BeginCall starts one of the program's calls. It takes the lock itself.
func (p *Profiler) BeginCall(name string, caller uintptr) counters.Call {
	p.engine.Lock()
	call := p.Counters().Begin(name, caller)
	p.engine.Unlock()
	return call
}

// EndCall ends it. It takes the lock itself.
func (p *Profiler) EndCall(call counters.Call) {
	p.engine.Lock()
	c := p.Counters()
	c.End(call)
	if c.FinalizeEnd > call.At { // the run ends with this call
		c.FinalizeEnd = c.Now()
	}
	p.engine.Unlock()
}

// Start gives counters to an engine that was made without.
func (p *Profiler) Start(c *counters.Counters) {
	for m := p.engine.unexpected.First(); m != nil; m = m.Next() {
		if u := asUnexpected(m); !u.rendezvous {
			c.AddUnexpected(u.size)
		}
	}
	p.alone, p.counters = true, raw.RefTo(c)
}

// CountAccess counts the bytes of a one-sided access, of which so many go to the peer in no message.
func (p *Profiler) CountAccess(peer int32, bytes, sent int) {
	p.Counters().AddBytes(bytes, int64(peer))
	if sent > 0 {
		p.countSend(p.engine.link(peer), match.Key{Context: 1}, sent)
	}
}

func (p *Profiler) countSend(l *link, key match.Key, size int) {
	c := p.Counters()
	if !key.Internal() {
		c.AddBytes(size, int64(l.peer))
		c.Message(counters.Sent, l.worldRank, key.Context, key.Tag)
	}
	if c.PausedAt != 0 || key.Tag < minProgramTag || l.worldRank < 0 {
		return
	}
	t := c.Traffic(int(l.peer))
	t.Messages++
	t.Bytes += int64(size)
	if conn := l.conn.Ptr(); conn != nil {
		t.Over = counters.TCP
		if p.engine.Net.conns.HasFabric() && conn.State != netconn.OnSocket {
			t.Over = counters.Fabric
		}
	}
}

func (p *Profiler) countReceive(key match.Key, size int) {
	if !key.Internal() {
		p.Counters().AddBytes(size, int64(key.Source))
	}
}

// countMatch counts a message that has met its receive, which is r unless that needed no request.
func (p *Profiler) countMatch(l *link, key match.Key, r *Request) {
	if key.Internal() {
		return
	}
	p.Counters().Message(counters.Received, l.worldRank, key.Context, key.Tag)
	if r != nil {
		p.setReason(l, r, counters.LateSender, 0)
	}
}

// setReason records that a request met its other side so many nanoseconds ago. Until then, a wait for it was the peer's doing.
func (p *Profiler) setReason(l *link, r *Request, pattern counters.Pattern, ago int64) {
	if r.Key.Internal() {
		return
	}
	c := p.Counters()
	r.reason = counters.Reason{At: c.Now() - ago, Cause: l.worldRank, Pattern: pattern}
	c.Latest = r.reason
	if parent := r.parent.Ptr(); parent != nil && parent.reason.At < r.reason.At {
		parent.reason = r.reason
	}
}

// countUnexpected records the arrival of a message that a probe may be waiting for.
func (p *Profiler) countUnexpected(l *link, key match.Key) {
	if c := p.Counters(); !key.Internal() {
		c.Latest = counters.Reason{At: c.Now(), Cause: l.worldRank, Pattern: counters.LateSender}
	}
}

// countWait counts the part of a wait that came before its reason. A reason that is left from an earlier transfer lies before the wait.
func (p *Profiler) countWait(w *waiter) {
	c := p.Counters()
	reason := &c.Latest
	if r := w.goal.request.Ptr(); r != nil {
		reason = &r.reason
	}
	if w.goal.met(p.engine) {
		c.AddWait(w.call.Site, reason.Pattern, reason.Cause, reason.At-w.call.At)
	}
	c.Open.Site = w.call.Site // another thread may have made calls meanwhile
}
