// Package tune chooses among algorithms by timing them on a program's own calls.
//
// Every rank of a communicator has a Tuner for each kind and size of call. All of them
// start from the same estimates and then hear only totals over the ranks, so they give the
// same orders at the same calls. A check has two stages, and no rank waits for another
// until the end of one:
//
//	heats  a few calls of each candidate, whose median shows which are hopeless
//	duel   the best rival and the choice in turn, each for long enough to show its pace
//
// Only a duel changes the choice. A few calls mislead where ranks run ahead or share a CPU,
// since most of the time is then in the rare call that waits.
package tune

import "slices"

const (
	// checkCost is what a stage costs a rank beyond the calls themselves, in nanoseconds.
	checkCost = 20_000
	// firstContact is what the first rivals may cost for each rank, in links and pages that are new.
	firstContact = 20_000

	plausible   = 3  // times the best estimate; a rival beyond that is not tried at first
	conceivable = 16 // likewise, and is never tried
	mostRivals  = 4
	hopeless    = 2 // times the best time; a rival beyond that is dropped
	// upset is the factor by which the choice's time must differ from what was expected for all rivals to be tried again.
	upset = 4

	// A duel is won by taking less than gain percent of the other's time in all of its bouts.
	bouts, gain = 3, 95
	// Each side of a bout lasts this many nanoseconds, or longBout if ranks run ahead.
	shortBout, longBout = 250e3, 2e6

	// Exploring may waste the time of so many calls, and of one more in every earning.
	allowance, earning = 64, 200
	// Checks are so many times their own cost apart, at first and in the end.
	leastSpacing, mostSpacing = 200, 3200
	// firstSpacing keeps rivals out of a short loop.
	firstSpacing = 8
)

// Config describes the calls.
type Config struct {
	Estimates []int // in nanoseconds for each candidate, least first
	Ranks     int
	Crowd     int // the other ranks on a CPU, whose work a rank must sit out too
	Agreement int // nanoseconds that adding up takes
	RunsAhead bool
	Fixed     bool // the first candidate stays the choice, and the others are only timed
	// Slack is how many calls a rank may be ahead of another without waiting for it.
	Slack int
}

// Order says what to do for the next calls.
type Order struct {
	Choice, Calls int
	Timed         bool
	// Share, unless it is nil, is to be added up over the ranks for the next call of Next.
	Share []int64
	// Largest asks for the largest of the ranks' figures rather than their sum. In a
	// duel the ranks that have only run ahead would make an algorithm look quick.
	Largest bool
}

// Result is what came of an order.
type Result struct {
	// If it was Timed: the nanoseconds of its last few calls, and of all together.
	Samples []int64
	Spent   int64
	Totals  []int64 // if it had a Share
}

// Tuner is one rank's state.
type Tuner struct {
	Config
	Choice int
	// Times holds the last time of each candidate, in nanoseconds, or 0.
	Times  []int64
	Checks int

	dropped []bool
	losses  []int64 // in duels with the present choice

	orders   []Order // the rest of this stage
	last     Order
	own      []int64 // a figure for each of its timed orders so far
	tried    []int   // in the last heats
	suitor   int     // in a duel; else -1
	expected int64   // of the choice in the next heats, or 0

	age, wasted, checkWaste int64 // in calls
	spacing                 int64
}

// New returns a tuner that starts with the first candidate.
func New(c Config) *Tuner {
	n := len(c.Estimates)
	t := &Tuner{
		Config: c, Times: make([]int64, n), dropped: make([]bool, n), losses: make([]int64, n),
		expected: int64(c.Estimates[0]), spacing: leastSpacing,
	}
	for i, estimate := range c.Estimates {
		t.dropped[i] = i > mostRivals || estimate > plausible*c.Estimates[0]
	}
	// The choice is timed alone at first, to learn what trying others would cost. A crowd takes longer to fall into step.
	t.tried, t.suitor = []int{0}, -1
	t.pause(int64(4+min(2*c.Crowd, 32)), 0, 0)
	t.orders = append(t.orders, Order{Calls: t.heatCalls(), Timed: true})
	return t
}

// Next returns the first order, or the one after that whose result is given.
func (t *Tuner) Next(r Result) Order {
	switch {
	case t.last.Timed && t.suitor < 0:
		t.own = append(t.own, slices.Sorted(slices.Values(r.Samples))[len(r.Samples)/2])
	case t.last.Timed:
		t.own = append(t.own, r.Spent/int64(t.last.Calls))
	case t.last.Share != nil && t.suitor < 0:
		t.judgeHeats(r.Totals)
	case t.last.Share != nil:
		t.judgeDuel(r.Totals)
	}
	if len(t.orders) == 0 {
		t.last, t.own = Order{Choice: t.Choice, Calls: t.Slack + 1, Share: t.own, Largest: t.suitor >= 0}, nil
	} else {
		t.last, t.orders = t.orders[0], t.orders[1:]
	}
	t.age += int64(t.last.Calls)
	return t.last
}

// time returns a candidate's last time, or else its estimate.
func (t *Tuner) time(i int) int64 {
	if t.Times[i] > 0 {
		return t.Times[i]
	}
	return max(int64(t.Estimates[i]), 1)
}

// pause keeps to the choice before a stage that wastes so many nanoseconds: for least calls
// and so many times that waste, and until the program has earned it.
func (t *Tuner) pause(least, times, waste int64) {
	calls := (waste+checkCost+int64(t.Agreement))/t.time(t.Choice) + 1
	t.wasted, t.checkWaste = t.wasted+calls, t.checkWaste+calls
	if wait := max(least+times*calls, (t.wasted-allowance)*earning-t.age); wait > 0 {
		t.orders = append(t.orders, Order{Choice: t.Choice, Calls: int(min(wait, 1<<40))})
	}
}

// heatCalls is enough for a median that a cold first call does not move. Short calls vary more.
func (t *Tuner) heatCalls() int {
	switch took := t.time(t.Choice); {
	case took < 3e3:
		return 15
	case took < 1e6:
		return 5
	}
	return 3
}

func (t *Tuner) planHeats(after int64) {
	t.tried, t.suitor, t.checkWaste = nil, -1, 0
	choice, waste := t.time(t.Choice), int64(0)
	for i, dropped := range t.dropped {
		if !dropped && i != t.Choice {
			t.tried, waste = append(t.tried, i), waste+max(t.time(i)-choice, choice/4)
		}
	}
	waste *= int64(t.heatCalls())
	if t.Checks == 1 {
		t.pause(0, firstSpacing, waste+int64(t.Ranks*(1+t.Crowd))*firstContact)
	} else {
		t.pause(after, 0, waste)
	}
	t.tried = append(t.tried, t.Choice)
	for _, i := range t.tried {
		t.orders = append(t.orders, Order{Choice: i, Calls: t.heatCalls(), Timed: true})
	}
}

func (t *Tuner) judgeHeats(totals []int64) {
	t.Checks++
	for place, i := range t.tried {
		t.Times[i] = max(totals[place]/int64(t.Ranks), 1)
		t.dropped[i] = totals[place] > hopeless*slices.Min(totals) && i != t.Choice
	}
	took, expected := t.Times[t.Choice], t.expected
	t.expected = took
	if expected > 0 && took > upset*expected || t.Checks > 1 && upset*took < expected {
		// What was learnt, and what it cost, belongs to other conditions.
		t.spacing, t.wasted = leastSpacing, 0
		clear(t.losses)
		if t.revive() {
			t.planHeats(0)
			return
		}
	}
	// Rivals that keep losing make way for others.
	promise := func(i int) int64 { return t.Times[i] * (4 + t.losses[i]) }
	for _, i := range t.tried {
		if i != t.Choice && !t.dropped[i] && (t.RunsAhead || 8*t.Times[i] < 9*took) && (t.suitor < 0 || promise(i) < promise(t.suitor)) {
			t.suitor = i
		}
	}
	if t.suitor < 0 {
		t.rest()
	} else {
		t.planDuel()
	}
}

// revive brings back the candidates that the last heats have not tried, and reports whether there were any.
func (t *Tuner) revive() (some bool) {
	for i, estimate := range t.Estimates {
		if t.dropped[i] && estimate <= conceivable*t.Estimates[0] && !slices.Contains(t.tried, i) {
			t.dropped[i], some = false, true
		}
	}
	return some
}

func (t *Tuner) planDuel() {
	choice, rival, length := t.time(t.Choice), t.time(t.suitor), int64(shortBout)
	if t.RunsAhead {
		length = longBout
	}
	calls := max(length/choice, 3, min(longBout/choice, 16))
	warming := 1 + calls/4 // lets ranks drift as far apart as this algorithm makes them
	t.pause(0, 0, bouts*(warming+calls)*max(rival-choice+choice/4, choice/32))
	for range bouts {
		for _, i := range []int{t.suitor, t.Choice} {
			t.orders = append(t.orders, Order{Choice: i, Calls: int(warming)}, Order{Choice: i, Calls: int(calls), Timed: true})
		}
	}
}

func (t *Tuner) judgeDuel(totals []int64) {
	var wins int
	var rival, choice []int64
	for bout := range slices.Chunk(totals, 2) {
		rival, choice = append(rival, bout[0]), append(choice, bout[1])
		if 100*bout[0] < gain*bout[1] {
			wins++
		}
	}
	slices.Sort(rival)
	slices.Sort(choice)
	t.Times[t.suitor], t.Times[t.Choice] = max(rival[bouts/2], 1), max(choice[bouts/2], 1)
	t.losses[t.suitor]++
	if wins == bouts && !t.Fixed {
		t.Choice, t.expected, t.spacing = t.suitor, 0, leastSpacing
		clear(t.losses)
	} else if wins > bouts/2 && !t.Fixed { // too close to call
		t.losses[t.suitor], t.spacing = t.losses[t.suitor]-1, leastSpacing
	}
	t.rest()
}

// rest ends a check.
func (t *Tuner) rest() {
	t.planHeats(t.spacing * t.checkWaste)
	t.spacing = min(2*t.spacing, mostSpacing)
}
