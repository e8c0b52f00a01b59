package engine

import "github.com/tutti-mpi/tutti/internal/cpu"

// A yield is the cheapest way to hand a CPU to another rank. But another job that gets it keeps it for a whole
// time slice, while a sleeper takes it back once it is woken. So a rank that loses most of its time to long
// yields is shy of them for a while, and sleeps instead. Times are in cpu.Ticks.
const (
	longYield = 1_500_000 // less than any time slice
	turnTaken = 75_000    // is allowed beyond that for each rank on the CPU
	shyAfter  = 3         // waits in a row, so that a hiccup, or one spell of a rank's computing, does not count
	shyTimes  = 64        // the yield's length, which bounds what is lost in trying again
	mostShy   = 500_000_000
)

type yields struct {
	streak   int    // waits with a long yield, each soon after the last
	until    uint64 // the end of that yield, or of the shyness that it led to
	shyUntil uint64
}

// mayYield reports whether the rank is not shy, and if so expects a yield.
func (e *Engine) mayYield(w *wait) bool {
	now := cpu.Ticks()
	if now < e.yields.shyUntil {
		return false
	}
	w.yieldedAt = now
	return true
}

// judgeYield is for a waiter that is back from one.
func (e *Engine) judgeYield(w *wait) {
	now := cpu.Ticks()
	if took := now - w.yieldedAt; int64(took) > longYield && took > longYield+turnTaken*uint64(e.node.ranks)/uint64(max(e.node.cpus, 1)) {
		e.yields.countLong(now, took, !w.delayed)
		w.delayed = true
	}
	w.yieldedAt = 0
}

func (y *yields) countLong(now, took uint64, firstOfWait bool) {
	if now > y.until+2*took {
		y.streak = 0
	}
	if y.until = now; firstOfWait {
		y.streak++
	}
	if y.streak >= shyAfter {
		y.until += min(shyTimes*took, mostShy)
		y.shyUntil = y.until
	}
}
