package engine

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A yield is the cheapest way to hand a CPU to another rank. But another job that gets it keeps it for a whole
// time slice, while a sleeper takes it back once it is woken. So a rank that loses most of its time in that
// way is shy of yields for a while, and sleeps instead. Times are in cpu.Ticks.
const (
	leastSlice = 1_500_000
	shyAfter   = 4  // waits in a row, so that a hiccup, or one spell of a rank's computing, does not count
	shyTimes   = 32 // the loss, which bounds the cost of trying again
	mostShy    = 250_000_000
)

// turns is what the ranks of a node know of one CPU. A yield may be long just because they are many, but then they soon follow one another.
type turns struct {
	yieldedAt atomic.Uint64 // or 0 once a rank has come back
	lost      atomic.Uint64 // in slices between those two
	_         [2*cacheLine - 16]byte
}

type yields struct {
	streak   int    // waits with a loss, each soon after the last
	until    uint64 // the end of that loss, or of the shyness that it led to
	shyUntil uint64
}

// mayYield reports whether the rank is not shy, and if so expects a yield.
func (e *Engine) mayYield(w *wait) bool {
	now := cpu.Ticks()
	if now < e.yields.shyUntil {
		e.node.sharing = false // nothing would show that it has ended
		return false
	}
	all, number := &e.node.lobby.Ptr().turns, cpu.Number()
	if number == cpu.Unnumbered {
		return true
	}
	t := &all[uint(number)%uint(len(all))]
	w.turns, w.yieldedAt, w.lost = raw.RefTo(t), now, t.lost.Load()
	cpu.Publish(&t.yieldedAt, now)
	return true
}

// backFromYield counts what the CPU has lost meanwhile. Ranks race here only if one is moved, which costs a wrong guess.
func (e *Engine) backFromYield(w *wait) {
	now, t := cpu.Ticks(), w.turns.Ptr()
	at := t.yieldedAt.Load()
	if at != 0 && int64(now-at) > leastSlice {
		t.lost.Add(now - at)
	}
	cpu.Publish(&t.yieldedAt, 0)
	if lost := t.lost.Load() - w.lost; lost > 0 {
		e.yields.countLoss(now, lost, !w.delayed)
		w.delayed = true
	}
	e.node.sharing, w.turns = at != w.yieldedAt, 0
}

func (y *yields) countLoss(now, lost uint64, firstOfWait bool) {
	if now > y.until+2*lost {
		y.streak = 0
	}
	y.until = now
	if firstOfWait {
		y.streak++
	}
	if y.streak >= shyAfter {
		y.until += min(shyTimes*lost, mostShy)
		y.shyUntil = y.until
	}
}
