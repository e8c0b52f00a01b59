package tune

import (
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

// job has a tuner for each rank, and the time that each candidate really takes.
type job struct {
	t      rapid.TB
	tuners []*Tuner
	phase  Phase
	left   int // calls left in the phase
	took   func(rank, candidate int) int64
	shares [][]int64
	spent  []int // calls of each candidate

	agreements int
}

func newJob(t rapid.TB, ranks int, estimates ...int) *job {
	j := &job{t: t, shares: make([][]int64, ranks), spent: make([]int, len(estimates))}
	for range ranks {
		j.tuners = append(j.tuners, New(Config{Estimates: estimates, Ranks: ranks, Agreement: estimates[0]}))
	}
	return j
}

func (j *job) takes(times ...int64) {
	j.took = func(_, candidate int) int64 { return times[candidate] }
}

// run makes calls, and fails if the ranks ever disagree. It returns the choice.
func (j *job) run(calls int) int {
	for range calls {
		if j.left == 0 {
			j.next()
			j.left = j.phase.Calls
		}
		j.left--
		j.spent[j.phase.Choice]++
	}
	return j.tuners[0].Choice
}

func (j *job) next() {
	var totals []int64
	if j.phase.LocalTimes != nil {
		j.agreements++
		totals = make([]int64, len(j.phase.LocalTimes))
		for _, share := range j.shares {
			for i, part := range share {
				if j.phase.UseMax {
					part = max(part-totals[i], 0)
				}
				totals[i] += part
			}
		}
	}
	last := j.phase
	for rank, tuner := range j.tuners {
		r := Result{Totals: totals}
		for i := 0; last.Timed && i < last.Calls; i++ {
			r.Samples = append(r.Samples, j.took(rank, last.Choice))
			r.Spent += r.Samples[i]
		}
		o := tuner.Next(r)
		j.shares[rank] = o.LocalTimes
		if rank > 0 && (o.Choice != j.phase.Choice || o.Calls != j.phase.Calls || (o.LocalTimes == nil) != (j.phase.LocalTimes == nil)) || o.Calls < 1 {
			j.t.Fatalf("rank %d is in phase %+v, and the one before %+v", rank, o, j.phase)
		}
		j.phase = o
	}
}

func TestFindsTheBest(t *testing.T) {
	j := newJob(t, 3, 10e3, 12e3, 20e3)
	j.takes(10e3, 11e3, 8e3)
	if j.run(1000) != 2 {
		t.Errorf("after %v calls the choice is not the last", j.spent)
	}
}

func TestStaysForASmallGain(t *testing.T) {
	j := newJob(t, 3, 10e3, 12e3)
	j.takes(10e3, 9.7e3)
	if j.run(1e5) != 0 {
		t.Error("it has switched")
	}
}

func TestOneLuckyTrialIsNotEnough(t *testing.T) {
	j := newJob(t, 1, 10e3, 12e3)
	j.took = func(_, candidate int) int64 {
		if candidate == 1 && j.tuners[0].Checks == 1 {
			return 7e3
		}
		return 10e3 + 2e3*int64(candidate)
	}
	if j.run(1000) != 0 {
		t.Error("it has switched")
	}
}

// One call in eight of the alternative waits a long time, which a median does not show.
func TestThroughputDecides(t *testing.T) {
	j, calls := newJob(t, 1, 10e3, 12e3), 0
	j.took = func(_, candidate int) int64 {
		calls++
		if candidate == 0 {
			return 10e3
		} else if calls%8 == 0 {
			return 100e3
		}
		return 2e3
	}
	if j.run(1e5) != 0 {
		t.Error("it has switched")
	}
}

func TestSlowAlternativeGetsOneTry(t *testing.T) {
	j := newJob(t, 2, 10e3, 11e3, 12e3)
	j.takes(10e3, 200e3, 12e3)
	j.run(1e6)
	if j.spent[1] != 5 || j.spent[2] <= 5 {
		t.Errorf("the calls are %v", j.spent)
	}
}

func TestFollowsAChange(t *testing.T) {
	j := newJob(t, 2, 10e3, 25e3, 60e3)
	j.takes(10e3, 25e3, 60e3)
	j.run(5000)
	j.takes(900e3, 600e3, 300e3)
	if j.run(20000) != 2 {
		t.Errorf("the calls are %v", j.spent)
	}
}

// The model may underestimate an alternative by half.
func TestExploringIsCheap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		estimates := []int{rapid.IntRange(20, 1e7).Draw(t, "best")}
		times := []int64{int64(estimates[0])}
		for i := range rapid.IntRange(1, 8).Draw(t, "alternatives") {
			estimates = append(estimates, estimates[i]*rapid.IntRange(100, 200).Draw(t, "step")/100)
			times = append(times, int64(estimates[i+1]*rapid.IntRange(100, 150).Draw(t, "error")/100))
		}
		j := newJob(t, 1, estimates...)
		j.takes(times...)
		j.run(10000)
		waste := int64(j.agreements * (stageCost + estimates[0]))
		for i, calls := range j.spent {
			waste += int64(calls) * (times[i] - times[0])
		}
		if waste > 10000*times[0]/50 {
			t.Fatalf("%v calls and %d checks waste %d of the best's", j.spent, j.tuners[0].Checks, waste/times[0])
		}
	})
}

func TestRanksAgreeWhateverTheyMeasure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		j := newJob(t, 4, 5e3, 6e3, 9e3, 14e3, 40e3, 1e6)
		j.took = func(int, int) int64 { return 1 << random.IntN(30) }
		j.run(20000)
		if j.spent[5] > 0 {
			t.Fatalf("the calls are %v", j.spent)
		}
	})
}
