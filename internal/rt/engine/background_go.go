package engine

import (
	"fmt"
	"runtime"
	"time"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
)

// An engine with a network has one goroutine of its own. It runs the errands that the
// dialect cannot, and polls for a program that has left transfers running and gone to compute.
const (
	// nap is how long such a program is given to come back.
	nap = 500 * time.Microsecond
	// spareNaps saves waking the goroutine for each transfer of a loop.
	spareNaps = 16
	// A tick reads what has come for a program that is away, and keeps the fabric's heartbeat.
	longestTick = time.Second
	// pollsInTick bounds the reading, under a flood.
	pollsInTick = 256
)

// NoteFloatMode has the goroutine reduce as the calling thread would, since a bit of a result must not depend on who polls.
func (e *Engine) NoteFloatMode() {
	if e.net.on {
		if mode := cpu.FloatMode(); mode != e.net.floatMode {
			e.net.floatMode = mode
			if e.net.helping {
				e.net.polls++ // makes it start afresh
			}
		}
	}
}

func (e *Engine) serve(silence time.Duration) {
	n, period := &e.net, longestTick
	if silence > 0 {
		period = min(period, silence/8)
	}
	e.Lock()
	defer e.Unlock()
	defer func() { e.waiters-- }()
	for due := time.Now().Add(period); e.halted == nil; {
		n.summons.Store(0)
		e.runErrands()
		armed, polls, wanted := n.armed, n.polls, n.wanted
		e.Unlock()
		if armed {
			polls, wanted = n.napWhilePolled(polls, wanted, int(time.Until(due)/nap))
		} else {
			blockOn(&n.summons, 0, max(int64(time.Until(due)), 1))
		}
		if n.summons.Load() != 0 && e.node.lobby.Ptr().awake.Load() > e.node.cpus {
			yieldThread() // the wake-up may have taken the program's CPU, and the program may have more errands to add
		}
		e.Lock()
		if n.floatMode != cpu.FloatMode() {
			runtime.LockOSThread() // for good, so that no other goroutine gets the mode
			cpu.SetFloatMode(n.floatMode)
		}
		if armed && n.summons.Load() == 0 && e.halted == nil {
			if n.polls == polls && !e.polling {
				e.standIn(due)
			}
			// A caller that is waiting arms this again when it leaves.
			n.armed = e.needsHelp() && !e.polling || n.wanted != wanted
		}
		if e.halted == nil && !time.Now().Before(due) {
			e.tick(period, silence)
			due = time.Now().Add(period)
		}
	}
}

// napWhilePolled naps until a summons, a nap in which the program did not poll, or several
// in which it did not arm, and returns the counts from before the last. It takes no lock and
// stays out of Go's scheduler, so that a busy program loses as little as can be.
//
//go:nosplit
//go:norace
func (n *network) napWhilePolled(polls, wanted uint32, most int) (uint32, uint32) {
	entersyscallblock()
	for unwanted := 0; ; most-- {
		futexSleep(&n.summons, 0, int64(nap))
		p, w := n.polls, n.wanted
		unwanted++
		if w != wanted {
			unwanted = 0
		}
		if n.summons.Load() != 0 || p == polls || unwanted == spareNaps || most <= 0 {
			break
		}
		polls, wanted = p, w
	}
	exitsyscall()
	return polls, wanted
}

// standIn answers the doorbell until the work is done, the program is back or a tick
// is due. It never spins, and leaves users' operators to the program's own threads.
func (e *Engine) standIn(due time.Time) {
	n, w := &e.net, wait{poller: true, helper: true}
	e.polling, n.helping = true, true
	for back := false; !back && e.needsHelp() && e.halted == nil && time.Now().Before(due); {
		asleep := !e.poll(nil) && e.lieDown(&w)
		polls := n.polls
		if n.errands.head != 0 {
			e.runErrands()
		}
		if asleep {
			if left := max(int64(time.Until(due)), 1); w.limit < 0 || w.limit > left {
				w.limit = left
			}
			e.Unlock()
			e.blockOnBell(w.limit)
			e.Lock()
			e.rise(&w)
		} else if e.contenders.Load() > 0 {
			e.share()
		}
		back = n.polls != polls
	}
	n.helping = false
	e.leave(&w)
}

func (e *Engine) tick(period, silence time.Duration) {
	n := &e.net
	for range pollsInTick {
		if e.polling || !e.poll(nil) {
			break
		}
	}
	// The kernel watches over sockets. Ticks are counted, so that a job that was suspended is not silent.
	for i := 0; i < n.wires.n && n.hasFabric && silence > 0; i++ {
		switch w := n.wires.at(i); {
		case w.state == onSocket || w.state == gone:
		case w.state == onFabric && time.Duration(w.quiet)*period >= silence:
			e.sever(w, fmt.Errorf("nothing has come from it for %v (the silence setting)", silence))
		default:
			w.quiet++
			if w.state == onFabric && w.quiet == int(silence/2/period) {
				n.carrier.Quiet(int(w.peer))
			}
			if n.ticks%uint32(silence/4/period) == 0 && w.out.len() == 0 {
				e.signal(w.link.Ptr(), emptyRecord)
			}
		}
	}
	n.ticks++
	if e.peers.n > e.world {
		e.findStranded()
	}
}
