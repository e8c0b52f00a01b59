// Package tune chooses among algorithms by timing them on a program's own calls.
//
// Every rank of a communicator has a Tuner for each kind and size of call. All of them
// start from the same estimates and then hear only totals over the ranks, so they give the
// same orders at the same calls. A check goes like this, and no rank waits for another
// until its end:
//
//	the choice | each rival, timed | the choice, timed | the choice, while the times are added up
package tune

import "slices"

const (
	// trialCalls is enough for a median that a cold first call, or a late rank, does not move.
	trialCalls = 5
	// briefCalls are timed of a call that takes less than briefCall nanoseconds, and so varies more.
	briefCalls, briefCall = 15, 3000
	// checkCost is what a check costs a rank beyond the calls themselves, in nanoseconds.
	checkCost = 20_000

	plausible   = 3  // times the best estimate; a rival beyond that is not tried at first
	conceivable = 16 // likewise, and is never tried
	mostRivals  = 4
	hopeless    = 2 // times the best time; a rival beyond that is dropped
	// upset is the factor by which the choice's time must differ from what was expected for all rivals to be tried again.
	upset = 4

	// A rival must take less than gain percent of the choice's time twice running, or less than clearGain once.
	gain, clearGain = 90, 55

	// Checks are so many times their own cost apart, at first and in the end.
	leastSpacing, mostSpacing = 200, 3200
	// A first check that costs more calls than this waits until the program has earned it.
	affordable = 100
)

// Config describes the calls.
type Config struct {
	Estimates []int // in nanoseconds for each candidate, least first
	Ranks     int
	Agreement int // nanoseconds that adding up takes
	// Slack is how many calls a rank may be ahead of another without waiting for it.
	Slack int
}

// Order says what to do for the next calls.
type Order struct {
	Choice, Calls int
	Timed         bool
	// Share, unless it is nil, is to be added up over the ranks for the next call of Next.
	Share []int64
}

// Tuner is one rank's state.
type Tuner struct {
	Config
	Choice int
	// Times holds the last time of each candidate, in nanoseconds and averaged over the ranks, or 0.
	Times  []int64
	Checks int

	dropped  []bool
	trials   []int // candidates still to time in this check
	timing   int   // the one being timed, or -1
	own      []int64
	tried    []int // in the check whose total is awaited
	expected int64 // of the choice
	suitor   int   // a rival that has won once, or -1
	spacing  int64
	started  bool
}

// New returns a tuner that starts with the first candidate.
func New(c Config) *Tuner {
	n := len(c.Estimates)
	t := &Tuner{
		Config: c, Times: make([]int64, n), dropped: make([]bool, n), timing: -1, suitor: -1,
		expected: int64(c.Estimates[0]), spacing: leastSpacing,
	}
	for i, estimate := range c.Estimates {
		t.dropped[i] = i > mostRivals || estimate > plausible*c.Estimates[0]
	}
	return t
}

// Next is called when an order has been carried out: with the nanoseconds of each call if
// it was Timed, and with the totals if it had a Share.
func (t *Tuner) Next(samples, totals []int64) Order {
	switch {
	case !t.started:
		t.started = true
		cost := t.cost()
		if cost > affordable {
			return t.settle(cost * 64)
		}
		return t.settle(max(cost/2, 4))
	case totals != nil:
		if t.judge(totals) {
			return t.settle(t.pause())
		}
		t.plan()
	case t.timing < 0:
		t.plan()
	default:
		slices.Sort(samples)
		t.own[t.timing] = max(samples[len(samples)/2], 1)
	}
	if len(t.trials) == 0 {
		t.timing = -1
		return Order{Choice: t.Choice, Calls: t.Slack + 1, Share: t.own}
	}
	t.timing, t.trials = t.trials[0], t.trials[1:]
	return Order{Choice: t.timing, Calls: t.trialCalls(), Timed: true}
}

func (t *Tuner) settle(calls int64) Order {
	return Order{Choice: t.Choice, Calls: int(min(calls, 1<<40))}
}

func (t *Tuner) trialCalls() int {
	if t.time(t.Choice) < briefCall {
		return briefCalls
	}
	return trialCalls
}

// time returns a candidate's last time, or else its estimate.
func (t *Tuner) time(i int) int64 {
	if t.Times[i] > 0 {
		return t.Times[i]
	}
	return max(int64(t.Estimates[i]), 1)
}

func (t *Tuner) rivals() (rivals []int) {
	for i, dropped := range t.dropped {
		if i != t.Choice && (t.suitor < 0 && !dropped || i == t.suitor) {
			rivals = append(rivals, i)
		}
	}
	return rivals
}

func (t *Tuner) plan() {
	t.tried = append(t.rivals(), t.Choice)
	t.trials, t.own = t.tried, make([]int64, len(t.Estimates))
}

// cost returns how many of the choice's calls take as long as a check wastes.
func (t *Tuner) cost() int64 {
	choice, waste := t.time(t.Choice), int64(checkCost+t.Agreement)
	for _, i := range t.rivals() {
		waste += int64(t.trialCalls()) * max(t.time(i)-choice, choice/4)
	}
	return waste/choice + 1
}

func (t *Tuner) pause() int64 {
	calls := t.spacing * t.cost()
	t.spacing = min(2*t.spacing, mostSpacing)
	return calls
}

// judge acts on a check, and reports whether the choice may now stand for a while.
func (t *Tuner) judge(totals []int64) (settled bool) {
	t.Checks++
	best := t.Choice
	for _, i := range t.tried {
		if t.Times[i] = max(totals[i]/int64(t.Ranks), 1); totals[i] < totals[best] {
			best = i
		}
	}
	for _, i := range t.tried {
		t.dropped[i] = totals[i] > hopeless*totals[best] && i != t.Choice
	}
	if took := t.Times[t.Choice]; took > upset*t.expected || t.Checks > 1 && upset*took < t.expected {
		if t.expected, t.spacing, t.suitor = took, leastSpacing, -1; t.revive() {
			return false
		}
	}
	wins := func(percent int64) bool { return 100*totals[best] < percent*totals[t.Choice] }
	switch {
	case wins(clearGain) || wins(gain) && best == t.suitor:
		t.Choice, t.spacing = best, leastSpacing
	case wins(gain):
		t.suitor = best
		return false
	}
	t.suitor, t.expected = -1, t.Times[t.Choice]
	return true
}

// revive brings back the candidates that this check has not tried, and reports whether there were any.
func (t *Tuner) revive() (some bool) {
	for i, estimate := range t.Estimates {
		if t.dropped[i] && estimate <= conceivable*t.Estimates[0] && !slices.Contains(t.tried, i) {
			t.dropped[i], some = false, true
		}
	}
	return some
}
