package engine

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/rt/list"
)

// A poll reads only the rings that are in recent use. A peer that writes to any other also sets its pending bit, which a poll does read.
const (
	alwaysPolled   = 4    // this many rings cost too little to drop, while the rank keeps its CPU and so its TLB
	idleCheckEvery = 1024 // polls
)

// poll advances everything once and reports whether anything moved. It leaves packets in their rings once
// until, which may be nil, is complete: the next receive can then take them without a stop in the unexpected queue.
func (e *Engine) poll(until *Request) bool {
	moved := e.Node.AnyPending() && e.takePending()
	for i := range e.polled.Len {
		if l := e.polled.At(i); l.rings.Peek() != nil {
			e.readRing(l, until)
			moved = true
		}
	}
	if e.RMA.Inbox.Active() && e.RMA.Inbox.Serve() {
		e.spinBudget = minSpinBudget // so that occasional operations do not keep the rank awake
		moved = true
	}
	if !e.RMA.awaited.Empty() { // nobody would wake this rank for those
		e.RMA.collectAwaited()
		moved = true
	}
	if e.busy.Len > 0 && e.advanceBusy() {
		moved = true
	}
	if !e.awaitingSegment.Empty() {
		e.checkSegments()
	}
	if !e.runnable.Empty() {
		e.runAllRunnable()
		moved = true
	}
	if e.Net.on {
		moved = e.Net.poll(until, moved) || moved
	}
	e.countPoll()
	return moved
}

// readRing handles at most a ring's worth of packets, and stops early once until is done.
func (e *Engine) readRing(l *link, until *Request) {
	l.used = true
	if until != nil {
		l.rings.PrefetchReply()
	}
	for range l.rings.Slots() {
		h := l.rings.Peek()
		if h == nil {
			break
		}
		e.handle(l, h, l.rings.Payload(h))
		l.rings.Consume(h)
		e.runRunnable() // a collective may be about to post the receive for the next packet
		if until != nil && until.Done() {
			break
		}
	}
	l.rings.PrefetchEagerAgain()
}

// takePending starts to poll the rings whose pending bits are set. It reports whether the rank's own has brought news of a death.
func (e *Engine) takePending() bool {
	own := false
	for word := 0; word*64 < e.Node.Ranks; word++ {
		for set := e.Node.TakePending(word); set != 0; set &= set - 1 {
			index := word*64 + bits.TrailingZeros64(set)
			peer := e.Node.Members[index]
			if index == e.Node.Index {
				own = true
				if e.links.At(int(peer)) == nil { // the rank has sent nothing to itself
					continue
				}
			}
			if l := e.link(peer); !l.polled && !l.failed {
				l.polled = true
				l.rings.StartPolling()
				e.polled.Push(&e.memory, l)
			}
		}
	}
	return own && e.takeNews()
}

//tutti:inline
func (e *Engine) countPoll() {
	e.polls++
	if e.polls%idleCheckEvery == 0 {
		e.stopPollingIdle()
	}
}

// stopPollingIdle drops the rings that have brought nothing since the last time.
func (e *Engine) stopPollingIdle() {
	if e.polled.Len <= alwaysPolled && !e.Node.Oversubscribed() {
		return
	}
	for i := e.polled.Len - 1; i >= 0; i-- {
		if l := e.polled.At(i); l.used {
			l.used = false
		} else if l.rings.StopPolling() {
			l.polled = false
			e.polled.Remove(i)
		}
	}
}

// markBusy leaves the link's queued work to later polls.
func (l *link) markBusy() {
	e := l.engine.Ptr()
	if !l.busy {
		l.busy = true
		e.busy.Push(&e.memory, l)
		l.setWantsRoom(true)
	}
	e.Node.WakeSelf() // a thread asleep on the doorbell must take over what this call leaves undone
}

// markIdle undoes markBusy for the link at index i of the busy ones.
func (e *Engine) markIdle(i int) {
	l := e.busy.At(i)
	l.busy = false
	l.setWantsRoom(false)
	e.busy.Remove(i)
}

func (e *Engine) advanceBusy() (moved bool) {
	for i := e.busy.Len - 1; i >= 0; i-- {
		l := e.busy.At(i)
		if l.advance() {
			moved = true
		}
		if l.idle() {
			e.markIdle(i)
		}
	}
	return moved
}

// checkSegments makes runnable the collectives whose wait for a segment is over.
func (e *Engine) checkSegments() {
	for r := list.First[Request](&e.awaitingSegment); r != nil; {
		next := list.Next[Request](&r.Node)
		if r.run.Ptr().view.Ptr().Ready() {
			if e.Profile.On() {
				e.Profile.countPost(r)
			}
			e.resume(r)
			e.suspend(r, runnable)
		}
		r = next
	}
}

// Advance advances everything once.
func (e *Engine) Advance() { e.poll(nil) }

// Poll advances everything once, for a call that tests rather than waits. Since programs call those in a loop,
// it yields now and then if nothing moves. It runs the users' operators that are due.
func (e *Engine) Poll() {
	e.emptyTests++
	if e.poll(nil) {
		e.emptyTests = 0
	} else if e.emptyTests > spinPolls || e.emptyTests > 2 && e.Node.Oversubscribed() {
		e.emptyTests = 0
		e.Node.ForgetSharedCPU()
		e.Unlock()
		e.Yield()
		e.Lock()
	}
	for !e.awaitingOperator.Empty() && e.halted == nil {
		e.runOperator()
	}
}

// Flush sends what has been held back for batching, for a wait that has no need to poll.
//
//tutti:inline
func (e *Engine) Flush() {
	if e.busy.Len > 0 && e.Net.on {
		e.advanceBusy()
		e.runRunnable()
	}
}

// LongArray is the number of requests from which a pass over an array of them costs more than a poll.
const LongArray = 64

// AdvanceFor is called before a pass over an array of n requests. If messages are coming, it polls for about as long
// as the pass will take. So a program that tests until all are complete spends no more time on its passes than on its messages.
func (e *Engine) AdvanceFor(n int) {
	if n < LongArray || !e.poll(nil) {
		return
	}
	// A sender that has filled its ring may have to wake up first, which is worth the wait only before a very long pass.
	for useful, empty := n/8, n/4-4*LongArray; useful > 0; {
		if e.poll(nil) {
			useful--
		} else if empty > 0 {
			empty--
		} else {
			return
		}
	}
}
