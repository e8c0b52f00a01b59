package core

import (
	"cmp"
	"math"
	"slices"

	"github.com/tutti-mpi/tutti/internal/coll"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/tune"
)

// All the ranks of a communicator make its blocking collectives in one order. So whatever is decided by counting those
// calls, or from totals over the ranks, is decided alike on all of them.

var errOutOfStep = fault.New(fault.Other, "the ranks disagreed about the size of an earlier collective on this communicator, and are out of step")

// tuningKey is what all ranks know alike about a call.
type tuningKey struct {
	kind                   plan.Kind
	class                  int
	noPosts, largeElements bool
	onDevice               bool // set in a tuning's own copy, once the ranks have learnt that some have had buffers on a GPU
	forced                 *coll.Algorithm
}

// tuning is the state of the blocking calls with one key.
type tuning struct {
	engine.Schedule
	key       tuningKey
	algorithm *coll.Algorithm
	calls     int // that have been scheduled so far

	offered    bool // setUpSegments has started the exchange of segments
	candidates []coll.Candidate
	tuner      *tune.Tuner
	totals     *agreement
	entry      *counters.Algorithm // or nil
}

// use has the next calls use an algorithm, and be timed or not.
func (t *tuning) use(a *coll.Algorithm, calls int, timed bool) {
	if a != t.algorithm {
		t.algorithm = a
		t.Generation++
	}
	t.calls += calls
	t.Left = calls
	t.Timing = timed
	t.Timed, t.Spent = 0, 0
	t.record()
}

func (k tuningKey) runsAhead() bool {
	return k.kind.Rooted() || k.kind == plan.Scan || k.kind == plan.Exscan
}

// mayMoveToDevice reports whether the tuner's agreements have one more word, which counts the ranks that have had buffers on a GPU.
// Once any has, tuning starts afresh among the algorithms that suit those.
func (t *tuning) mayMoveToDevice() bool {
	return t.key.class >= engine.DeviceSizeClass && !t.key.onDevice && t.key.forced == nil
}

// deviceWord is the rank's share of that word.
func (t *tuning) deviceWord() int64 {
	if t.OnDevice {
		return 1
	}
	return 0
}

// slack returns how many calls pass between the start of an agreement and the wait for it.
func (k tuningKey) slack() int {
	if k.runsAhead() && k.class <= 14 { // items below 16 KiB, of which a segment or the credits hold that many
		return engine.Slack
	}
	return 1
}

// planBlocking returns the plan of the algorithm that the call's tuning has scheduled.
func (c *Comm) planBlocking(call *engine.Collective) (*engine.CachedPlan, error) {
	if c.BatchDue { // only in a profiled job: see arrivallog.go
		if err := c.awaitBatch(); err != nil {
			return nil, err
		}
	}
	c.p.Engine.Net.RecordFloatMode()
	t := c.tuningOf(c.keyOf(call))
	// After a mismatch of sizes, the ranks have counted that call under different keys, so they would change algorithm at
	// different calls, and hang. Only calls within a key's initial ones may go on: all ranks use the cost model's choice for those.
	if c.PlansInvalid && (c.segments == segmentsInUse || t.calls-t.Left >= engine.InitialCalls) {
		return nil, errOutOfStep
	}
	if t.Left == 0 {
		if err := c.scheduleNext(t); err != nil {
			return nil, err
		}
	}
	if cached := c.CachedPlan(call); cached != nil {
		return cached, nil
	}
	return c.CachePlan(call, &engine.CachedPlan{Plan: c.planAs(c.callOf(t.key, c.segments == segmentsInUse), t.algorithm, call), Schedule: &t.Schedule}), nil
}

func (c *Comm) tuningOf(key tuningKey) *tuning {
	t := c.findTuning(key)
	if t == nil {
		t = &tuning{key: key}
		c.tunings = append(c.tunings, t)
		c.p.registerTuning(c, t)
	}
	return t
}

// findTuning returns nil if no call has had the key.
func (c *Comm) findTuning(key tuningKey) *tuning {
	for _, t := range c.tunings {
		if key.onDevice = t.key.onDevice; key == t.key {
			return t
		}
	}
	return nil
}

// scheduleNext passes the times of the last calls to the tuner, and schedules the calls that it asks for.
func (c *Comm) scheduleNext(t *tuning) error {
	if t.tuner == nil {
		scheduled, err := c.setUpSegments(t)
		if scheduled || err != nil {
			return err
		}
		if t.calls == 0 && c.segments != segmentsInUse && t.key.forced == nil {
			c.scheduleInitialCalls(t)
			return nil
		}
		if scheduled, err = c.askAboutDevices(t); scheduled || err != nil {
			return err
		}
		t.tuner = c.newTuner(t)
	}
	if t.tuner == nil {
		t.use(c.untuned(c.callOf(t.key, c.segments == segmentsInUse)), math.MaxInt/2, false)
		return nil
	}
	nanoseconds := func(ticks uint64) int64 { return int64(min(ticks, 1<<42)) * 2 / 5 } // a tick is about 0.4 ns
	result := tune.Result{Spent: nanoseconds(t.Spent)}
	for _, ticks := range t.Samples[:min(t.Timed, engine.MaxSamples)] {
		result.Samples = append(result.Samples, nanoseconds(ticks))
	}
	if t.totals != nil {
		if err := cmp.Or(c.p.waitForAgreement(t.totals), c.p.Engine.CheckMembers(&c.Comm)); err != nil {
			return err
		}
		result.Totals = t.totals.words
		t.totals = nil
	}
	if last := len(result.Totals) - 1; last >= 0 && t.mayMoveToDevice() {
		if result.Totals[last] > 0 {
			t.key.onDevice, t.tuner, t.algorithm = true, nil, nil
			return c.scheduleNext(t)
		}
		result.Totals = result.Totals[:last]
	}
	o := t.tuner.Next(result)
	if o.LocalTimes != nil && t.mayMoveToDevice() {
		o.LocalTimes = append(slices.Clip(o.LocalTimes), t.deviceWord())
	}
	if o.UseMax {
		t.totals = c.startAgreement(reduce.Max, o.LocalTimes)
	} else if o.LocalTimes != nil {
		t.totals = c.startAgreement(reduce.Sum, o.LocalTimes)
	}
	t.use(t.candidates[o.Choice].Algorithm, o.Calls, o.Timed)
	return nil
}

// scheduleInitialCalls gives the first calls the cost model's choice in messages, which costs a short-lived communicator least.
func (c *Comm) scheduleInitialCalls(t *tuning) {
	known := c.callOf(t.key, false)
	t.use(c.planner.choose(&known), engine.InitialCalls, false)
}

// setUpSegments takes the next step towards collective segments, and reports whether it has scheduled calls that use messages meanwhile.
// The initial calls do nothing else. The next starts the exchange of the ranks' segments, and a later one waits for that.
func (c *Comm) setUpSegments(t *tuning) (scheduled bool, err error) {
	if !c.wantsSegments() || t.key.noPosts || t.key.onDevice {
		return false, nil
	}
	switch forced := t.key.forced; {
	case t.offered, forced != nil && forced.Fits(c.callOf(t.key, true)): // the last step, or the only one for a forced algorithm
		return false, c.agreeOnSegments()
	case t.calls == 0:
		c.scheduleInitialCalls(t)
	default: // the call after those
		c.offerSegment()
		t.offered = true
		t.use(t.algorithm, t.key.slack(), false)
	}
	return true, nil
}

// askAboutDevices keeps long calls on GPU memory out of the segments, which are host memory, without waiting for the tuner's first agreement.
// It costs one allreduce of a word for each key, and is left out for the kinds that do not synchronize. One call goes before it, to
// report ranks that disagree about the size. It reports whether it has scheduled that call.
func (c *Comm) askAboutDevices(t *tuning) (scheduled bool, err error) {
	if !t.mayMoveToDevice() || t.key.runsAhead() || t.key.noPosts || c.segments != segmentsInUse {
		return false, nil
	}
	if t.calls == 0 {
		t.use(c.untuned(c.callOf(t.key, true)), 1, false)
		return true, nil
	}
	a := c.startAgreement(reduce.Max, []int64{t.deviceWord()})
	if err := cmp.Or(c.p.waitForAgreement(a), c.p.Engine.CheckMembers(&c.Comm)); err != nil {
		return false, err
	}
	if a.words[0] > 0 {
		t.key.onDevice, t.algorithm = true, nil
	}
	return false, nil
}

// newTuner returns nil if there is no choice to make.
func (c *Comm) newTuner(t *tuning) *tune.Tuner {
	known, forced := c.callOf(t.key, c.segments == segmentsInUse), t.key.forced
	fixed := forced != nil && forced.Fits(c.callOf(t.key, true)) && forced.Fits(known)
	t.candidates = coll.Candidates(known)
	if fixed && (!c.p.Profiled() || c.mixed) || len(t.candidates) == 1 || !c.p.Settings.Tuning {
		return nil
	}
	if fixed { // the others are timed too, so that the profile can say what forcing this one costs
		first := coll.Candidate{Algorithm: forced, Estimate: t.candidates[0].Estimate}
		t.candidates = slices.Insert(slices.DeleteFunc(t.candidates, func(o coll.Candidate) bool { return o.Algorithm == forced }), 0, first)
	}
	config := tune.Config{Fixed: fixed, Ranks: c.Size(), RunsAhead: t.key.runsAhead(), Slack: t.key.slack() - 1}
	if known.Oversubscribed() {
		config.CPUSharers = (c.Size() - 1) / known.CPUs
	}
	config.Agreement = coll.Candidates(c.callOf(tuningKey{kind: plan.Allreduce, class: 7}, false))[0].Estimate // of a few words
	for _, candidate := range t.candidates {
		config.Estimates = append(config.Estimates, candidate.Estimate)
	}
	return tune.New(config)
}
