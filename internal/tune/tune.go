// Package tune chooses among collective algorithms by timing them on a program's own calls.
//
// Every rank of a communicator has a Tuner for each kind and size of call. All of them start from
// the same estimates and then see only times that are reduced over the ranks, so they go through
// the same phases at the same calls. Start at Tuner.Next. A check of the current choice has two
// stages, and no rank waits for another until the end of one:
//
//	screening     a few calls of each candidate, whose median rules out the slow ones
//	paired trial  the best alternative and the choice in turn, each long enough to show its throughput
//
// Only a paired trial changes the choice. A few calls mislead where ranks run ahead or share a
// CPU, since most of the time is then in the rare call that waits.
package tune

import "slices"

const (
	// stageCost is what a stage costs a rank beyond the calls themselves, in nanoseconds.
	stageCost = 20_000
	// firstUseCost is what the first screening may cost for each rank, in new links and pages.
	firstUseCost = 20_000

	// At first, up to maxAlternatives candidates are tried, whose estimates are within initialRatio
	// of the best. One beyond maxRatio is never tried.
	maxAlternatives, initialRatio, maxRatio = 4, 3, 16
	// A candidate that takes more than dropRatio times the best time is dropped.
	dropRatio = 2
	// If the choice's time is off the expected by a factor of changeRatio, dropped candidates are tried again.
	changeRatio = 4

	// A challenger wins a trial by taking less than winPercent of the choice's time in each of trialRounds.
	trialRounds, winPercent = 3, 95
	// Each side of a round lasts shortRound nanoseconds, or longRound if ranks run ahead.
	shortRound, longRound = 250e3, 2e6

	// Tuning may waste the time of initialBudget calls, and of one more for every callsPerCredit.
	initialBudget, callsPerCredit = 64, 200
	// The time between checks, as a multiple of their cost, grows from minSpacing to maxSpacing.
	minSpacing, maxSpacing = 200, 3200
	// firstSpacing is that multiple before the first screening. It keeps tuning out of a short loop.
	firstSpacing = 8
)

// Config describes the calls.
type Config struct {
	Estimates  []int // in nanoseconds for each candidate, smallest first
	Ranks      int
	CPUSharers int // the other ranks that share a rank's CPU
	Agreement  int // the nanoseconds that reducing the ranks' times takes
	RunsAhead  bool
	Fixed      bool // the first candidate stays the choice, and the others are only timed
	// Slack is how many calls a rank may be ahead of another without waiting for it.
	Slack int
}

// Phase says which candidate to run for the next calls, and whether to time them.
type Phase struct {
	Choice, Calls int
	Timed         bool
	// LocalTimes, unless it is nil, holds this rank's times. The caller reduces them over the ranks, and
	// passes the totals to the next call of Next.
	LocalTimes []int64
	// UseMax asks for the maximum of the ranks' times rather than their sum. In a trial, ranks
	// that have only run ahead would make an algorithm look quick.
	UseMax bool
}

// Result is the outcome of a phase.
type Result struct {
	// If the phase was Timed: the nanoseconds of each of its last few calls, and of all its calls.
	Samples []int64
	Spent   int64
	Totals  []int64 // the reduced times, if the phase had any to reduce
}

// Tuner is one rank's state.
type Tuner struct {
	Config
	Choice int // an index into Estimates
	// Times holds the last measured time of each candidate, in nanoseconds, or 0.
	Times  []int64
	Checks int // the screenings so far

	dropped []bool
	losses  []int64 // each candidate's lost trials against the current choice

	phases     []Phase // the rest of this stage
	last       Phase
	own        []int64 // this rank's time in each timed phase of the stage so far
	tried      []int   // the candidates of the last screening
	challenger int     // the candidate on trial, or -1 during screening
	expected   int64   // the choice's expected time in the next screening, or 0

	age, wasted, checkWaste int64 // in calls: all so far, those lost to tuning, and those lost in this check
	spacing                 int64
}

// New returns a tuner that starts with the first candidate.
func New(c Config) *Tuner {
	n := len(c.Estimates)
	t := &Tuner{
		Config: c, Times: make([]int64, n), dropped: make([]bool, n), losses: make([]int64, n),
		expected: int64(c.Estimates[0]), spacing: minSpacing,
	}
	for i, estimate := range c.Estimates {
		t.dropped[i] = i > maxAlternatives || estimate > initialRatio*c.Estimates[0]
	}
	// The choice is timed alone at first, to learn what trying others would cost. Ranks that share
	// a CPU take longer to reach a steady state.
	t.tried, t.challenger = []int{0}, -1
	t.pause(int64(4+min(2*c.CPUSharers, 32)), 0, 0)
	t.phases = append(t.phases, Phase{Calls: t.screeningCalls(), Timed: true})
	return t
}

// Next returns the next phase, given the result of the last one.
func (t *Tuner) Next(r Result) Phase {
	switch {
	case t.last.Timed && t.challenger < 0:
		t.own = append(t.own, slices.Sorted(slices.Values(r.Samples))[len(r.Samples)/2])
	case t.last.Timed:
		t.own = append(t.own, r.Spent/int64(t.last.Calls))
	case t.last.LocalTimes != nil && t.challenger < 0:
		t.judgeScreening(r.Totals)
	case t.last.LocalTimes != nil:
		t.judgeTrial(r.Totals)
	}
	if len(t.phases) == 0 {
		t.last = Phase{Choice: t.Choice, Calls: t.Slack + 1, LocalTimes: t.own, UseMax: t.challenger >= 0}
		t.own = nil
	} else {
		t.last, t.phases = t.phases[0], t.phases[1:]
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

// pause adds an untimed phase of the choice before a stage that will waste the given nanoseconds.
// It lasts minCalls plus times that waste, and until the budget covers the waste.
func (t *Tuner) pause(minCalls, times, waste int64) {
	calls := (waste+stageCost+int64(t.Agreement))/t.time(t.Choice) + 1
	t.wasted, t.checkWaste = t.wasted+calls, t.checkWaste+calls
	if wait := max(minCalls+times*calls, (t.wasted-initialBudget)*callsPerCredit-t.age); wait > 0 {
		t.phases = append(t.phases, Phase{Choice: t.Choice, Calls: int(min(wait, 1<<40))})
	}
}

// screeningCalls returns enough calls for a median that a cold first call does not move. Short
// calls vary more.
func (t *Tuner) screeningCalls() int {
	switch took := t.time(t.Choice); {
	case took < 3e3:
		return 15
	case took < 1e6:
		return 5
	}
	return 3
}

// planScreening schedules a screening, to start no sooner than after the given number of calls.
func (t *Tuner) planScreening(after int64) {
	t.tried, t.challenger, t.checkWaste = nil, -1, 0
	choice, waste := t.time(t.Choice), int64(0)
	for i, dropped := range t.dropped {
		if !dropped && i != t.Choice {
			t.tried = append(t.tried, i)
			waste += max(t.time(i)-choice, choice/4)
		}
	}
	waste *= int64(t.screeningCalls())
	if t.Checks == 1 {
		t.pause(0, firstSpacing, waste+int64(t.Ranks*(1+t.CPUSharers))*firstUseCost)
	} else {
		t.pause(after, 0, waste)
	}
	t.tried = append(t.tried, t.Choice)
	for _, i := range t.tried {
		t.phases = append(t.phases, Phase{Choice: i, Calls: t.screeningCalls(), Timed: true})
	}
}

// judgeScreening drops the slow candidates, and schedules a trial if one of the others might win.
func (t *Tuner) judgeScreening(totals []int64) {
	t.Checks++
	for place, i := range t.tried {
		t.Times[i] = max(totals[place]/int64(t.Ranks), 1)
		t.dropped[i] = totals[place] > dropRatio*slices.Min(totals) && i != t.Choice
	}
	took, expected := t.Times[t.Choice], t.expected
	t.expected = took
	if expected > 0 && took > changeRatio*expected || t.Checks > 1 && changeRatio*took < expected {
		// Conditions have changed, so earlier results and their cost no longer count.
		t.spacing, t.wasted = minSpacing, 0
		clear(t.losses)
		if t.restoreDropped() {
			t.planScreening(0)
			return
		}
	}
	// Candidates that keep losing make way for others.
	score := func(i int) int64 { return t.Times[i] * (4 + t.losses[i]) }
	for _, i := range t.tried {
		if i != t.Choice && !t.dropped[i] && (t.RunsAhead || 8*t.Times[i] < 9*took) && (t.challenger < 0 || score(i) < score(t.challenger)) {
			t.challenger = i
		}
	}
	if t.challenger < 0 {
		t.endCheck()
	} else {
		t.planTrial()
	}
}

// restoreDropped brings back the candidates that the last screening did not try, and reports
// whether there were any.
func (t *Tuner) restoreDropped() (some bool) {
	for i, estimate := range t.Estimates {
		if t.dropped[i] && estimate <= maxRatio*t.Estimates[0] && !slices.Contains(t.tried, i) {
			t.dropped[i], some = false, true
		}
	}
	return some
}

func (t *Tuner) planTrial() {
	choice, challenger, length := t.time(t.Choice), t.time(t.challenger), int64(shortRound)
	if t.RunsAhead {
		length = longRound
	}
	calls := max(length/choice, 3, min(longRound/choice, 16))
	warmup := 1 + calls/4 // lets ranks drift as far apart as this algorithm makes them
	t.pause(0, 0, trialRounds*(warmup+calls)*max(challenger-choice+choice/4, choice/32))
	for range trialRounds {
		for _, i := range []int{t.challenger, t.Choice} {
			t.phases = append(t.phases, Phase{Choice: i, Calls: int(warmup)}, Phase{Choice: i, Calls: int(calls), Timed: true})
		}
	}
}

// judgeTrial takes the challenger's and the choice's time for each round, and changes the choice if
// the challenger has won.
func (t *Tuner) judgeTrial(totals []int64) {
	var wins int
	var challenger, choice []int64
	for round := range slices.Chunk(totals, 2) {
		challenger, choice = append(challenger, round[0]), append(choice, round[1])
		if 100*round[0] < winPercent*round[1] {
			wins++
		}
	}
	slices.Sort(challenger)
	slices.Sort(choice)
	t.Times[t.challenger], t.Times[t.Choice] = max(challenger[trialRounds/2], 1), max(choice[trialRounds/2], 1)
	t.losses[t.challenger]++
	if wins == trialRounds && !t.Fixed {
		t.Choice, t.expected, t.spacing = t.challenger, 0, minSpacing
		clear(t.losses)
	} else if wins > trialRounds/2 && !t.Fixed { // too close to call
		t.losses[t.challenger]--
		t.spacing = minSpacing
	}
	t.endCheck()
}

// endCheck schedules the next check.
func (t *Tuner) endCheck() {
	t.planScreening(t.spacing * t.checkWaste)
	t.spacing = min(2*t.spacing, maxSpacing)
}
