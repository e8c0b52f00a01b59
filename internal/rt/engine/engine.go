package engine

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Engine is one rank's messaging state. It must stay reachable while in use.
type Engine struct {
	lock       atomic.Uint32
	contenders atomic.Int32 // callers that want the lock
	threaded   bool         // callers may overlap, so the lock is needed
	goroutines bool         // callers are goroutines, not C threads
	singleCopy bool
	hatchOpen  bool
	ledger     raw.Ref[counters.Counters] // or nil

	memory   arena
	requests requestPool
	posted   postedQueues
	early    earlyQueues

	node      node
	peers     vector[link] // by peer; zero until first used
	world     int          // the peers before the guests
	hot       vector[link] // links that every poll looks at
	busy      vector[link] // links with work queued
	spare     spareClaim
	polls     uint32
	vainPolls int // tests in a row that found nothing
	credit    int // bytes of early messages that one peer may hold for this rank
	offers    int // offers that await an answer
	orphans   int
	abandoned int
	decisions decisionPool
	incoming  int // offers that have been matched and have not all come

	ready     queue // collectives that can take their next step
	awaiting  queue // collectives that wait for a shelf
	callbacks queue // collectives that wait for a user's operator

	rows       [shelfRows]uintptr // of shelves, as far as they are mapped
	alarmsSure int64              // when no writer can have missed those that are set
	rowsTaken  uint64
	retired    queue // boards whose shelves may still be read

	events   uint64 // completions and early arrivals so far
	waiters  int    // callers inside a wait
	polling  bool   // one of them answers the doorbell
	parked   queue  // sleepers that wait for one request
	watchers queue  // sleepers that wait for any event
	patience int64  // nanoseconds that a wait stays awake
	yields   yields
	workers  int   // goroutines that do tasks
	dozing   queue // those of them that wait for a request

	halted error // set in ordinary Go, and never in an engine that gets direct calls
	net    network
	noting noting

	countsAlone bool // other ranks may have no ledger
}

// poll advances everything once and reports whether anything moved. It leaves
// messages in their rings once until, which may be nil, is complete: the next
// receive can then take them without a stop in the early queue.
func (e *Engine) poll(until *Request) bool {
	e.answerKnocks()
	moved := false
	for i := range e.hot.n {
		if l := e.hot.at(i); l.in.peek() != nil {
			if until != nil {
				l.out.expect()
			}
			e.drain(l, until)
			l.out.prepareData()
			moved = true
		}
	}
	if h := &e.node.own.Ptr().hatch; e.hatchOpen && h.state.Load() != unasked {
		e.runErrand(h)
		moved = true
	}
	if e.busy.n > 0 && e.flushBusy() {
		moved = true
	}
	if e.awaiting.head != 0 {
		e.resume()
	}
	if e.ready.head != 0 {
		e.runReady()
		moved = true
	}
	if e.net.on {
		if moved {
			e.net.localMoves++
		}
		moved = e.pollNetwork(until) || moved
	}
	e.age()
	return moved
}

// Poll advances everything once, for a call that tests rather than waits. Since
// programs call those in a loop, it yields now and then if nothing moves. It
// reports false if a user's operator is due, which only Progress or Wait can run.
func (e *Engine) Poll() bool {
	if e.poll(nil) {
		e.vainPolls = 0
	} else if e.vainPolls++; e.vainPolls > spinPolls || e.vainPolls > 2 && e.node.crowded() {
		e.vainPolls, e.node.sharing = 0, false // only a wait finds that out
		e.Unlock()
		e.yield()
		e.Lock()
	}
	return e.callbacks.head == 0
}

// Advance advances everything once.
func (e *Engine) Advance() { e.poll(nil) }

// FreedSends returns how many sends that nobody waits for are still under way.
func (e *Engine) FreedSends() int { return e.orphans }

// Incoming returns how many matched messages are still on their way into their buffers.
func (e *Engine) Incoming() int { return e.incoming }
