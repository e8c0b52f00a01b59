package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A wait climbs a ladder. While every rank that is awake has a CPU, it spins,
// with a yield now and then, until its patience runs out. On a crowded node it
// only yields, a fixed number of times. Then it sleeps.
const (
	spinPolls     = 256
	crowdedYields = 64
	// Waking an idle core takes tens of microseconds, so patience grows to
	// outlast the waits that a program really has, if those are short.
	leastPatience = 50e3 // nanoseconds
	mostPatience  = 1e6
)

// Goal is what a wait ends on.
type Goal struct {
	request raw.Ref[Request]
	events  uint64
}

// Goal is met when the request is done.
func (r *Request) Goal() Goal { return Goal{request: raw.RefTo(r)} }

// NextEvent returns a goal that is met once another request has completed or
// another message has come early.
func (e *Engine) NextEvent() Goal { return Goal{events: e.events} }

func (e *Engine) met(g Goal) bool {
	if g.request != 0 {
		return g.request.Ptr().Done()
	}
	return e.events != g.events
}

// wait is one caller's place on the ladder.
type wait struct {
	goal          Goal
	spins, yields int
	idleSince     int64 // zero until the first yield
	poller        bool  // this waiter answers the doorbell
	helper        bool  // it is the background goroutine
	limit         int64 // on the poller's sleep, in nanoseconds, if it is positive
	attentive     bool
	hurried       bool // its context can end
	slept         bool // and has seen nothing move since
	noted         bool // the rank's note is about this wait
	stirred       bool // since that was written
	alarmsSure    bool // the sleep needs no second look at the shelves
	sleeper       raw.Ref[sleeper]
	call          counters.Call // in a profiled rank, its site and when the wait began

	turns           raw.Ref[turns] // of the CPU that it has just yielded, or nil
	yieldedAt, lost uint64         // that CPU's, at the time
	delayed         bool           // by a loss, in any of its yields
}

// rung is what a waiter must do next, in its own way.
type rung uint8

const (
	arrived rung = iota
	mustYield
	mustSleep
	mustCallBack
	mustCheck // whether its context has ended
)

// climb polls until the goal is met or it is time to rest.
func (e *Engine) climb(w *wait) rung {
	e.rise(w)
	if w.turns != 0 {
		e.backFromYield(w)
	}
	for {
		if e.met(w.goal) {
			return arrived
		}
		if e.callbacks.head != 0 {
			return mustCallBack
		}
		if e.offers > 0 && !w.attentive {
			w.attentive = true
			e.node.own.Ptr().attentive.Add(1)
		}
		if e.poll(w.goal.request.Ptr()) {
			e.stirred(w)
			if w.hurried && e.contenders.Load() == 0 {
				return mustCheck
			}
		} else if next := e.idle(w); next != arrived {
			return next
		}
		if e.contenders.Load() > 0 {
			e.share()
			if e.halted != nil {
				return mustYield
			}
		}
	}
}

// stirred puts a waiter that saw something move back at the foot of the ladder.
func (e *Engine) stirred(w *wait) {
	if w.slept && w.idleSince != 0 {
		e.patience = leastPatience
		if waited := nanotime() - w.idleSince; waited < mostPatience {
			e.patience = min(2*waited, mostPatience)
		}
	}
	w.spins, w.yields, w.idleSince, w.slept = 0, 0, 0, false
}

// idle returns how to rest after a poll that found nothing, or arrived to poll again.
func (e *Engine) idle(w *wait) rung {
	if !e.polling {
		e.polling, w.poller = true, true
	} else if e.net.helping { // it will see that the program is back, and make way
		e.node.ring(e.node.own.Ptr())
	}
	switch {
	case w.slept, !w.poller && e.goroutines: // a goroutine is cheap to park and wake
	case e.node.crowded():
		w.yields++
		if w.yields <= crowdedYields && e.mayYield(w) {
			return mustYield
		}
	case e.spare.ring != 0:
		e.spare.step()
		return arrived
	case w.spins < spinPolls:
		w.spins++
		cpu.Pause()
		return arrived
	default:
		now := nanotime()
		w.spins = 0
		if w.idleSince == 0 {
			w.idleSince = now
		}
		if waited := now - w.idleSince; (waited < leastPatience || w.poller && waited < e.patience) && e.mayYield(w) {
			return mustYield
		}
	}
	if e.lieDown(w) {
		return mustSleep
	}
	e.stirred(w)
	return arrived
}

// leave ends a wait, and wakes a sleeper if the doorbell, or a user's operator, would be left to nobody.
func (e *Engine) leave(w *wait) {
	if w.call.Site != counters.NoSite {
		e.noteWaited(w)
	}
	if w.attentive {
		w.attentive = false
		e.node.own.Ptr().attentive.Add(^uint32(0))
	}
	if w.poller {
		e.polling, w.poller, w.limit = false, false, 0
		if w.noted {
			w.noted = false
			e.noting.page.Ptr().take(Outside)
		}
	}
	if (!e.polling || e.callbacks.head != 0) && e.parked.head|e.watchers.head != 0 {
		e.wakeOne()
	}
	if e.net.on && e.needsHelp() {
		e.net.arm()
	}
}

// WaitDirect waits on a C thread that has not entered Go. It reports false,
// with the goal not met, if a user's operator is due: Wait must then take over.
func (e *Engine) WaitDirect(goal Goal, call Call) bool {
	if e.met(goal) {
		return true
	}
	w := wait{goal: goal}
	if e.ledger != 0 {
		e.noteWait(&w)
	}
	for {
		next := e.climb(&w)
		if next == arrived || next == mustCallBack {
			e.leave(&w)
			return next == arrived
		}
		if next == mustSleep && w.poller && e.noting.page != 0 {
			if e.stale(&w) {
				e.writeNote(&w, call, "")
			}
			e.signNote(&w)
		}
		bell := w.poller && e.net.on // which another thread may change
		e.Unlock()
		switch {
		case next == mustYield:
			yieldThread()
		case bell:
			e.sleepOnBell(w.limit)
		default:
			futexSleep(w.sleeper.Ptr().word.Ptr(), 1, w.limit)
		}
		e.Lock()
	}
}
