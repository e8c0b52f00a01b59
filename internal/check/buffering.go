package check

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// A standard send is synchronous, but goes from a copy, and the program holds a proxy for it. If the launcher finds
// the job stuck, which is a stall, the ranks release the sends that they wait for: the proxy completes, and the send
// goes on as if it had been buffered. A collective is released from waiting for its consistency check.
//
// If a released call is later matched, the program has depended on that. Further calls from its place are released at
// once, even before that match, which may come only after many of them.

const (
	// firstBufferLimit bounds the bytes in released sends. It doubles whenever that is why the job stalls. A larger send has no proxy.
	firstBufferLimit = 64 << 20
	// maxBufferLimit stops a rank that sends without end, so that its job is reported as stuck before it runs out of memory.
	maxBufferLimit = 2 << 30
	// sendOverhead is what each released send counts for beyond its bytes, so that there are few enough to look through.
	sendOverhead = 16 << 10
)

type buffering struct {
	places       map[string]bool // at which calls are released at once
	sends        []releasedSend  // that are under way
	bytes, limit int
}

type releasedSend struct {
	q     *request
	r     *engine.Request
	stall int // 0 if it was released at once
}

func (s releasedSend) cost() int { return sizeOf(s.q.t.Buffer) + sendOverhead }

// isKnownToBuffer reports whether a call from the same place has been released.
func (k *checker) isKnownToBuffer(site string) bool {
	return len(k.buffering.places) > 0 && k.buffering.places[placeOf("", site)]
}

func (k *checker) wouldBuffer(q *request) bool {
	return k.skips(settings.CheckBuffering) || k.isKnownToBuffer(q.site)
}

// releaseStalled releases the calls that this rank waits for.
func (k *checker) releaseStalled(stall waitstate.Stall) {
	k.reapReleased()
	released, awaits := false, k.p.Engine.WaitRecord.Awaits
	if stall.Collectives {
		var checks []*consistencyCheck
		for u := range k.releasable {
			if awaits(u.awaited) {
				checks = append(checks, u)
			}
		}
		for _, u := range checks {
			u.stall, released = stall.Number, true
			k.buffering.places[placeOf("", u.site)] = true
			u.release()
		}
	} else if b := &k.buffering; b.bytes < maxBufferLimit {
		for _, q := range k.openRequests(func(q *request) bool {
			return q.send != nil && !q.send.Done() && !q.freed && !q.cancelled && awaits(q.r)
		}) {
			if k.wouldBuffer(q) && b.bytes >= b.limit {
				b.limit *= 2
			}
			b.places[placeOf("", q.site)] = true
			k.sendRecord(q, recordHeader{send: q.send.RendezvousID(), update: nowCancellable}, "")
			k.releaseSend(q, stall.Number)
			released = true
		}
	}
	for _, place := range k.supervisor.Stalled(released) {
		k.buffering.places[place] = true
	}
}

func (k *checker) releaseSend(q *request, stall int) {
	s := releasedSend{q, q.send, stall}
	k.buffering.sends = append(k.buffering.sends, s)
	k.buffering.bytes += s.cost()
	k.p.Engine.ReleaseProxy(q.send)
	q.send = nil
}

// reapReleased frees the released sends that are complete, and reports whether all were.
func (k *checker) reapReleased() bool {
	b := &k.buffering
	b.sends = slices.DeleteFunc(b.sends, func(s releasedSend) bool {
		if !s.r.Done() {
			return false
		}
		if s.stall > 0 && !s.r.Status.Cancelled {
			k.reportBuffering("the program works only if sends are buffered; without that, it blocks here", s.stall, s.q.String())
		}
		b.bytes -= s.cost()
		k.p.Engine.Free(s.r)
		return true
	})
	return len(b.sends) == 0
}

// reportBuffering reports a released call that has been matched. The launcher adds where the ranks were.
func (k *checker) reportBuffering(what string, stall int, line string) {
	place := placeOf("", line)
	k.buffering.places[place] = true
	k.publish(pmi.Finding{Kind: int(settings.CheckBuffering), Place: place, Stall: stall}, what, []string{line})
}
