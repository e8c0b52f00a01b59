package engine

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// sleeper is a waiter at the top of the ladder. The poller sleeps on the rank's
// doorbell, which peers ring. The others park until it, or any other caller,
// meets their goal or leaves them the doorbell.
type sleeper struct {
	chain
	queue   raw.Ref[queue]         // nil once woken
	word    raw.Ref[atomic.Uint32] // what a thread sleeps on while it is 1
	private atomic.Uint32
	channel raw.Ref[chan struct{}] // what a parked goroutine sleeps on
}

const sleeperSize = int(unsafe.Sizeof(sleeper{}))

// lieDown registers a waiter as asleep. It reports false if something moved at the last moment.
func (e *Engine) lieDown(w *wait) bool {
	own := e.node.own.Ptr()
	if w.poller {
		if w.helper {
			own.asleep.Store(helping)
		} else {
			e.node.lobby.Ptr().awake.Add(-1)
			own.asleep.Store(resting)
		}
		w.limit = -1
		if e.awaiting.head != 0 {
			w.limit = e.setAlarms()
		}
		w.alarmsSure = w.limit < 0
		moved := e.poll(w.goal.request.Ptr())
		if !moved && e.net.hasFabric {
			w.limit = int64(min(uint64(w.limit), uint64(e.fabricRest())))
		}
		if moved || w.limit == 0 {
			e.node.rouse(own)
			return false
		}
	}
	s := raw.At[sleeper](e.memory.alloc(sleeperSize))
	s.word, s.channel = raw.RefTo(&own.asleep), 0
	if !w.poller {
		s.word = raw.RefTo(&s.private)
		s.private.Store(1)
	}
	s.queue = raw.RefTo(&e.watchers)
	if r := w.goal.request.Ptr(); r != nil {
		s.queue, r.sleeper = raw.RefTo(&e.parked), raw.RefTo(s)
	}
	s.queue.Ptr().push(&s.chain)
	w.sleeper, w.stirred, w.slept = raw.RefTo(s), w.stirred || !w.slept, true
	return true
}

// rise undoes lieDown, whatever ended the sleep.
func (e *Engine) rise(w *wait) {
	s := w.sleeper.Ptr()
	if s == nil {
		return
	}
	if s.queue != 0 {
		s.queue.Ptr().remove(&s.chain)
	}
	if r := w.goal.request.Ptr(); r != nil {
		r.sleeper = 0
	}
	if w.poller {
		if w.noted {
			e.noting.page.Ptr().take(Inside)
		}
		if !e.node.rouse(e.node.own.Ptr()) { // it was rung, if only for another thread
			w.stirred = true
		}
		e.net.fabricArmed = false
	}
	e.memory.free(raw.Addr(s), sleeperSize)
	w.sleeper = 0
}

func (e *Engine) wake(s *sleeper) {
	if s.queue == 0 {
		return
	}
	s.queue.Ptr().remove(&s.chain)
	s.queue = 0
	switch {
	case s.word != raw.RefTo(&s.private):
		e.node.ring(e.node.own.Ptr())
	case s.channel != 0:
		wakeGoroutine(s.channel.Ptr())
	default:
		s.private.Store(0)
		futexWakeOne(&s.private)
	}
}

func (e *Engine) wakeAll(q *queue) {
	for q.head != 0 {
		e.wake(first[sleeper](q))
	}
}

func (e *Engine) wakeOne() {
	if s := first[sleeper](&e.parked); s != nil {
		e.wake(s)
	} else if s := first[sleeper](&e.watchers); s != nil {
		e.wake(s)
	}
}

// announce tells those who wait for any event that there has been one.
func (e *Engine) announce() {
	e.events++
	if e.watchers.head != 0 {
		e.wakeAll(&e.watchers)
	}
}
