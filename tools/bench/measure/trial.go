package measure

import (
	"math"
	"slices"
	"time"
)

const (
	settlingCalls = 64 // enough calls for the tuner to choose
	dropRatio     = 3  // an algorithm that is this many times slower than the best gets no more samples
)

// trial is one rank's state for timing a case. Its methods are collective.
type trial struct {
	Case
	*workload
	step    step
	calls   int     // made so far
	fastest float64 // seconds a call, in the best batch so far
	failed  bool    // it has delivered wrong data
	samples []float64
}

// enter makes the buffers and the communicator ready for the trial.
func (t *trial) enter() {
	if t.loaded != t.workload {
		t.loaded = t.workload
		t.out.fill()
	}
	if t.Forced != "" && t.err == nil {
		t.err = t.forced.Force(t.op.kind, t.Forced)
	}
}

func (t *trial) barrier() {
	if t.err == nil {
		t.err = t.control.Barrier(0)
	}
}

// batch returns the seconds that the slowest rank takes for n calls. If thorough, it also checks
// every byte that the last has delivered, and that nothing was written past them.
func (t *trial) batch(n int, thorough bool) (seconds float64) {
	beyond := t.receive[t.inBytes:][:lineBytes]
	if thorough {
		clear(t.receive[:t.inBytes+lineBytes])
	}
	t.barrier()
	start := time.Now()
	for i := 0; i < n && t.err == nil; i++ {
		t.err = t.step()
	}
	own := time.Since(start).Seconds()
	if thorough {
		t.barrier() // ranks that share a CPU must not check while others are still timing
		t.wrong = t.wrong || !t.in.checkFill() || t.ByHand == "" && !untouched(beyond)
	}
	if t.err != nil {
		return 0
	}
	var culprit int
	seconds, culprit, t.err = t.agree(own, t.wrong)
	if t.err == nil && culprit >= 0 && !t.failed {
		t.failed = true
		t.emit(Event{Wrong: &Wrong{Case: t.Case, Chosen: t.chosen(), Rank: culprit}})
	}
	t.wrong = false
	t.calls += n
	t.fastest = min(t.fastest, max(seconds, 1e-9)/float64(n))
	return seconds
}

// chosen returns the tuner's algorithm, in a trial of the tuner.
func (t *trial) chosen() string {
	if t.op.pair != nil || t.Forced != "" || t.ByHand != "" {
		return ""
	}
	return t.tuned.Chosen(t.op.kind, t.bytes)
}

// callsIn returns how many calls take about d.
func (t *trial) callsIn(d time.Duration) int { return int(math.Ceil(d.Seconds() / t.fastest)) }

// check makes one call, and checks all of its data.
func (t *trial) check() {
	t.enter()
	t.batch(1, true)
}

// begin checks the data, and finds out roughly how long a call takes.
func (t *trial) begin() {
	t.fastest = math.Inf(1)
	t.check()
	for n := 2; n <= t.callsIn(t.Batch/2); n *= 4 {
		t.batch(n, false)
	}
}

// unsettled reports whether the tuner may still be exploring.
func (t *trial) unsettled() bool {
	return t.op.pair == nil && t.Forced == "" && t.calls < settlingCalls
}

// settle gives the tuner the calls that it needs, unless they would take longer than limit.
func (t *trial) settle(limit time.Duration) {
	t.enter()
	if t.unsettled() && settlingCalls-t.calls <= t.callsIn(limit) {
		t.batch(settlingCalls-t.calls, false)
	}
}

// sample times a batch of about the given length.
func (t *trial) sample(length time.Duration) {
	t.enter()
	n := t.callsIn(length)
	if n > 1 { // warm up: another trial has used the caches, and ranks may have gone to sleep
		t.batch(1+n/8, false)
	}
	seconds := t.batch(n, false)
	t.samples = append(t.samples, math.Round(seconds/float64(n*t.messages)*1e10)/1e4)
}

// sampleInTurn samples the trials in turn, since a machine's speed drifts.
// After their first sample it passes over those for which skip is true.
func sampleInTurn(trials []*trial, repeats int, length time.Duration, skip func(*trial) bool) {
	for _, t := range trials {
		t.samples = nil
	}
	for repeat := range repeats {
		first := repeat % len(trials)
		for _, t := range slices.Concat(trials[first:], trials[:first]) {
			if repeat == 0 || !skip(t) {
				t.sample(length)
			}
		}
	}
}

// farBehind reports whether the trial, at its best, is far behind an algorithm's usual time.
func (t *trial) farBehind(others []*trial) bool {
	return slices.ContainsFunc(others, func(r *trial) bool {
		return r.ByHand == "" && !r.failed && t.fastest*1e6 > dropRatio*median(r.samples)
	})
}

func (t *trial) figure() Figure {
	return Figure{Name: t.Forced + t.ByHand, Micros: median(t.samples), Samples: t.samples}
}
