package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// WaitRecorder writes the rank's wait record, from which the launcher learns of a hang. The poller does so just before it sleeps.
type WaitRecorder struct {
	engine      *Engine
	page        raw.Ref[waitstate.Page] // or nil
	currentCall func() (call waitstate.Call, stack string)
	release     func(waitstate.Stall) // set under the check setting
	timedWaits  int                   // waits under way that a timer will end
	activity    uint64                // with a fabric, what had happened at the last sleep
	expected    expectation

	work, answeredWork uint64 // calls of CountWork; and those with the events, at the last answer to a test
}

// expectation is what a wait for the next event is really for. It holds until that event.
type expectation struct {
	event   uint64           // the number that the event will have; never 0
	request raw.Ref[Request] // or else a message:
	key     match.Key
	peer    int32
}

// ExpectMessage says that the caller will wait for events until a valid probe succeeds.
func (rec *WaitRecorder) ExpectMessage(c *Comm, t *Transfer) {
	rec.expected = expectation{event: rec.engine.sleepers.events + 1, key: c.key(t), peer: c.peer(t.Rank)}
}

// Expect says that the caller will wait for events until r is done.
func (rec *WaitRecorder) Expect(r *Request) {
	rec.expected = expectation{event: rec.engine.sleepers.events + 1, request: raw.RefTo(r)}
}

// expectation returns the one that holds, or nil.
func (rec *WaitRecorder) expectation() *expectation {
	if rec.expected.event != rec.engine.sleepers.events+1 {
		return nil
	}
	return &rec.expected
}

// beforeDirectSleep writes the record for a poller in a direct call.
func (rec *WaitRecorder) beforeDirectSleep(w *waiter, call waitstate.Call) {
	if rec.page == 0 {
		return
	}
	if rec.stale(w) {
		rec.write(w, call, "")
	}
	rec.publish(w)
}

// stale reports whether anything has happened since the poller last wrote the record. A rank or thread that wakes the poller
// clears its flag, which counts. An inquiry, a signal or a time-out leaves the flag set, so the record and its Progress stay as they are.
func (rec *WaitRecorder) stale(w *waiter) bool {
	e := rec.engine
	if !e.Net.conns.HasFabric() {
		return !w.recorded || w.progressed
	}
	// The fabric's heartbeats wake the poller too, and look like progress to it.
	page, before := rec.page.Ptr(), rec.activity
	rec.activity = page.Sent + page.Received + e.sleepers.events + e.Net.localProgress
	return !w.recorded || rec.activity != before
}

func (rec *WaitRecorder) write(w *waiter, call waitstate.Call, stack string) {
	rec.page.Ptr().Begin(call, stack)
	rec.page.Ptr().Progress++
	rec.describeGoal(w.goal)
	w.recorded, w.progressed = true, false
}

// publish marks the rank as Blocked or as Waiting, and answers any inquiry.
func (rec *WaitRecorder) publish(w *waiter) {
	page := rec.page.Ptr()
	if !rec.engine.Goroutines && page.Inquired() {
		page.Answer(false)
	}
	if !w.sleepsForGood || rec.hasUnseenWork() { // in the first case it may have missed a post in a collective segment, and will look again
		page.SetState(waitstate.Waiting)
	} else {
		page.SetState(waitstate.Blocked)
	}
}

// hasUnseenWork reports whether something may end a wait that the launcher cannot see. It does see whole packets on their way, in the totals.
func (rec *WaitRecorder) hasUnseenWork() bool {
	e := rec.engine
	return rec.timedWaits > 0 ||
		e.incoming > 0 || // a rendezvous is under way, and its data may move without a whole packet arriving
		e.Net.on && e.busy.Len > 0 || // packets wait for a connection, or for room in one
		e.Net.dependsOnOutside() ||
		e.Workers.anyRunning()
}

// maxSearched bounds the requests that describeGoal looks through, since it delays a sleep.
const maxSearched = 512

// describeGoal lists what a request waits for, and for any other goal all that is under way.
func (rec *WaitRecorder) describeGoal(g Goal) {
	e, page, goal := rec.engine, rec.page.Ptr(), g.request.Ptr()
	if x := rec.expectation(); goal == nil && x != nil {
		goal = x.request.Ptr()
		if goal == nil {
			rec.describeProbe(x.peer, x.key)
			return
		}
	}
	if goal != nil && goal.phase == awaitingTurn {
		goal = goal.operation.Ptr().sequence.Ptr().current.Ptr()
	}
	if goal != nil && goal.mode == task {
		goal = nil
	} else if goal != nil && (!goal.compound() || goal.Partitioned()) {
		rec.describe(goal)
		return
	}
	for r := list.First[Request](&e.awaitingSegment); r != nil && !page.Full(); r = list.Next[Request](&r.Node) {
		if n := r.run.Ptr(); goal == nil || goal == r {
			a := awaited(waitstate.InCollective, n.comm.Ptr().Peers[n.view.Ptr().AwaitedRank()], r.Key)
			page.Add(&a)
		}
	}
	searched := min(e.requests.made, maxSearched)
	if rec.release != nil { // the launcher has only those calls released that it can see
		searched = e.requests.made
	}
	for id := uint32(0); id < searched && !page.Full(); id++ {
		if r := e.requests.at(id); !r.Done() && (goal == nil || r.parent.Ptr() == goal) {
			rec.describe(r)
		}
	}
}

func (rec *WaitRecorder) describeProbe(peer int32, key match.Key) {
	a := awaited(waitstate.InCollective, peer, key)
	if !key.Internal() {
		a.Kind = waitstate.InReceive
		rec.findNearMiss(&a)
	}
	rec.page.Ptr().Add(&a)
}

// awaited names a collective's message by the communicator's own context, which is the even one below.
func awaited(kind waitstate.Kind, peer int32, key match.Key) waitstate.Awaited {
	return waitstate.Awaited{Kind: kind, Peer: peer, Rank: key.Source, Tag: key.Tag, Context: key.Context &^ 1}
}

// describe lists what a request waits for, unless its children or its parent say that.
func (rec *WaitRecorder) describe(r *Request) {
	a, parent := awaited(waitstate.InSend, r.peer, r.Key), r.parent.Ptr()
	switch {
	case r.mode == generalized:
		a.Kind, a.Peer = waitstate.InGeneralized, AnySource
	case r.mode == agreement:
		a.Kind, a.Peer = waitstate.InCollective, rec.engine.awaitedInAgreement(r)
	case r.Partitioned() && r.freed, parent != nil && parent.Partitioned():
		return
	case r.mode == partitionedReceive:
		a.Kind = waitstate.InReceive
	case r.mode == partitionedSend && r.parts.Ptr().unstarted > 0:
		a.Kind, a.Peer = waitstate.InPartitionedSend, AnySource
	case r.compound() && !r.Partitioned(), r.mode == task, r.mode == control, r.phase == probed:
		return
	case r.Key.Internal():
		a.Kind = waitstate.InCollective
	case r.mode == Receive:
		a.Kind = waitstate.InReceive
		rec.findNearMiss(&a)
	default:
		a.Rank, a.Bytes = r.rank, r.buffer.Size()
	}
	a.Caller = r.Caller
	if parent != nil && parent.mode != join {
		a.Caller = parent.Caller
	}
	rec.page.Ptr().Add(&a)
}

// findNearMiss looks among the oldest unexpected messages for one that was perhaps meant.
func (rec *WaitRecorder) findNearMiss(a *waitstate.Awaited) {
	m := rec.engine.unexpected.First()
	for seen := 0; m != nil && seen < 8; seen++ {
		fromPeer := a.Peer < 0 || asUnexpected(m).link.Ptr().peer == a.Peer
		sameContext, sameTag := m.Key.Context == a.Context, m.Key.Tag == a.Tag || a.Tag == AnyTag
		if fromPeer && !m.Key.Internal() && sameContext != sameTag { // just one of the two differs
			a.Near, a.NearTag, a.NearContext = true, m.Key.Tag, m.Key.Context
			return
		}
		m = m.Next()
	}
}
