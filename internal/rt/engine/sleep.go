package engine

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/node"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/shmcoll"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// sleeper is a waiter that sleeps, or is about to. It lives in the arena.
type sleeper struct {
	list.Node
	queue      raw.Ref[list.List]     // nil once it has been woken
	onDoorbell bool                   // it is the poller; any other sleeps on one of these:
	futex      atomic.Uint32          // while it is 1
	channel    raw.Ref[chan struct{}] // if it is a parked goroutine
}

// sleepers is the rank's sleeping threads, by what they wait for.
type sleepers struct {
	node               *node.Node
	onRequest, onEvent list.List
	workers            list.List
	events             uint64 // completions and unexpected messages so far
}

// add registers a new sleeper in q, and with r unless that is nil.
func (s *sleepers) add(memory *arena.Arena, q *list.List, r *Request) *sleeper {
	x := arena.New[sleeper](memory)
	x.queue, x.onDoorbell, x.channel = raw.RefTo(q), false, 0
	x.futex.Store(1)
	q.Push(&x.Node)
	if r != nil {
		r.sleeper = raw.RefTo(x)
	}
	return x
}

// remove undoes add, whatever ended the sleep.
func (s *sleepers) remove(memory *arena.Arena, x *sleeper, r *Request) {
	if x.queue != 0 {
		x.queue.Ptr().Remove(&x.Node)
	}
	if r != nil {
		r.sleeper = 0
	}
	arena.Delete(memory, x)
}

// any reports whether one of the program's threads sleeps.
func (s *sleepers) any() bool { return !s.onRequest.Empty() || !s.onEvent.Empty() }

func (s *sleepers) wake(x *sleeper) {
	if x.queue == 0 {
		return
	}
	x.queue.Ptr().Remove(&x.Node)
	x.queue = 0
	if x.channel != 0 {
		sys.WakeGoroutine(x.channel.Ptr())
	} else {
		s.interrupt(x)
	}
}

// interrupt ends a sleep in the kernel. It needs no lock.
func (s *sleepers) interrupt(x *sleeper) {
	if x.onDoorbell {
		s.node.WakeSelf()
		return
	}
	x.futex.Store(0)
	sys.FutexWake(&x.futex)
}

func (s *sleepers) wakeAll(q *list.List) {
	for !q.Empty() {
		s.wake(list.First[sleeper](q))
	}
}

func (s *sleepers) wakeOne() {
	if x := list.First[sleeper](&s.onRequest); x != nil {
		s.wake(x)
	} else if x := list.First[sleeper](&s.onEvent); x != nil {
		s.wake(x)
	}
}

func (s *sleepers) signalEvent() {
	s.events++
	if !s.onEvent.Empty() {
		s.wakeAll(&s.onEvent)
	}
}

// beforeSleep registers a waiter as asleep. It reports false if something moved at the last moment.
func (w *waiter) beforeSleep() bool {
	e := w.engine
	if w.poller && !w.markAsleep() {
		return false
	}
	r, q := w.goal.request.Ptr(), &e.sleepers.onEvent
	if r != nil {
		q = &e.sleepers.onRequest
	}
	x := e.sleepers.add(&e.memory, q, r)
	x.onDoorbell = w.poller
	w.sleeper = raw.RefTo(x)
	w.progressed = w.progressed || !w.slept // restart clears slept whenever something moves
	w.slept = true
	return true
}

// markAsleep is the poller's side of package node's protocol: it sets its flag, and then polls once more.
func (w *waiter) markAsleep() bool {
	e := w.engine
	if w.progressThread {
		e.Node.MarkAsleep(node.ProgressThread)
	} else {
		e.Node.MarkAsleep(node.Program)
	}
	w.sleepLimit = w.setAlarms()
	w.sleepsForGood = w.sleepLimit < 0
	moved := e.poll(w.goal.request.Ptr())
	if !moved && e.Net.conns.HasFabric() {
		w.sleepLimit = int64(min(uint64(w.sleepLimit), uint64(e.Net.conns.PrepareFabricSleep()))) // -1 is no limit
	}
	if moved || w.sleepLimit == 0 {
		e.Node.MarkAwake(e.Node.Own.Ptr())
		return false
	}
	return true
}

// setAlarms asks to be woken by the collective segments that the rank waits for. It returns how long the sleep may last, or -1.
func (w *waiter) setAlarms() int64 {
	e := w.engine
	if e.awaitingSegment.Empty() {
		return -1
	}
	changed := false
	for r := list.First[Request](&e.awaitingSegment); r != nil; r = list.Next[Request](&r.Node) {
		changed = r.run.Ptr().view.Ptr().SetAlarm() || changed
	}
	now := sys.Nanotime()
	if changed {
		e.alarmsSafeAt = now + shmcoll.AlarmDelay
	}
	if now >= e.alarmsSafeAt {
		return -1
	}
	return e.alarmsSafeAt - now
}

// afterSleep undoes beforeSleep.
func (w *waiter) afterSleep() {
	e := w.engine
	e.sleepers.remove(&e.memory, w.sleeper.Ptr(), w.goal.request.Ptr())
	w.sleeper = 0
	if !w.poller {
		return
	}
	if w.recorded {
		e.WaitRecord.page.Ptr().SetState(waitstate.Waiting)
	}
	if !e.Node.MarkAwake(e.Node.Own.Ptr()) { // a waker has cleared the flag already, if only for another thread
		w.progressed = true
	}
	e.Net.conns.Woke()
}
