package core

import (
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

// All the ranks of a communicator make its blocking collectives in one order. So whatever is
// decided by counting those, and from totals over the ranks, is decided alike on all of them.
// The calls that do not block keep the model's choice, and never wait for an agreement.

const (
	// openingCalls of a kind and size go by messages, so that a communicator that is little used costs nothing more.
	openingCalls = 3
	// slack is how far ahead an agreement lets a rank be, in calls that need not wait for anyone.
	slack = 32
)

type tuningKey struct {
	kind            plan.Kind
	class           int
	unusual, coarse bool
	forced          *coll.Algorithm
}

// tuning is the state of the blocking calls with one key.
type tuning struct {
	engine.Timer // whose Choice counts the changes of algorithm
	key          tuningKey
	algorithm    *coll.Algorithm
	calls        int // that have been ordered

	opening    int // steps taken before there is a tuner
	candidates []coll.Candidate
	tuner      *tune.Tuner
	totals     *agreement
	entry      *counters.Algorithm // or nil
}

func (t *tuning) order(a *coll.Algorithm, calls int, timed bool) {
	if a != t.algorithm {
		t.algorithm = a
		t.Choice++
	}
	t.calls += calls
	t.Left, t.Timing, t.Timed, t.Spent = calls, timed, 0, 0
	t.record()
}

func (k tuningKey) runsAhead() bool {
	return k.kind.Rooted() || k.kind == plan.Scan || k.kind == plan.Exscan
}

// slack returns how many calls pass between the start of an agreement and the wait for it.
func (k tuningKey) slack() int {
	if k.runsAhead() && k.class <= 14 {
		return slack
	}
	return 1
}

func (c *Comm) callOf(k tuningKey, shelves bool) coll.Call {
	known := coll.Call{Kind: k.kind, Rank: c.Rank, Size: c.Size(), SizeClass: k.class, Coarse: k.coarse, Layout: c.layout()}
	known.Shelves = shelves && !k.unusual
	return known
}

// planFor returns the plan of a call. It wants the engine's lock, and may wait.
func (c *Comm) planFor(call *engine.Collective) (*engine.CachedPlan, error) {
	if c.BatchDue && !call.Nonblocking {
		if err := c.awaitBatch(); err != nil {
			return nil, err
		}
	}
	if cached := c.CachedPlan(call); cached != nil {
		return cached, nil
	}
	c.p.Engine.Net.RecordFloatMode()
	key := tuningKey{call.Kind, call.SizeClass(), call.NeedsNativeLayout(), call.HasLargeElements(), c.forcedFor(call.Kind)}
	var a *coll.Algorithm
	var meter *engine.Timer
	if call.Nonblocking {
		a = c.untuned(c.callOf(key, false))
	} else {
		t := c.tuningOf(key)
		// Only a key's opening calls are sure to be the same on all ranks, however they have counted.
		if c.PlansInvalid && (c.shelves == shelvesInUse || t.calls-t.Left >= openingCalls) {
			return nil, fault.New(fault.Other, "the ranks disagreed about the size of an earlier collective on this communicator, and are out of step")
		}
		if t.Left == 0 {
			if err := c.advance(t); err != nil {
				return nil, err
			}
			if cached := c.CachedPlan(call); cached != nil {
				return cached, nil
			}
		}
		a, meter = t.algorithm, &t.Timer
	}
	known := c.callOf(key, c.shelves == shelvesInUse && !call.Nonblocking)
	known.Root, known.InPlace = call.Root, call.InPlace
	return c.CachePlan(call, a.Plan(known), meter), nil
}

func (c *Comm) tuningOf(key tuningKey) *tuning {
	if c.tunings[key] == nil {
		if c.tunings == nil {
			c.tunings = map[tuningKey]*tuning{}
		}
		c.tunings[key] = &tuning{key: key}
		c.p.noteTuning(c, c.tunings[key])
	}
	return c.tunings[key]
}

// untuned returns the algorithm that the user has forced, if it can make the call, or else the model's.
func (c *Comm) untuned(known coll.Call) *coll.Algorithm {
	if a := c.forcedFor(known.Kind); a != nil && a.Fits(known) {
		return a
	}
	return coll.Choose(known)
}

// advance gives a tuning its next order.
func (c *Comm) advance(t *tuning) error {
	if t.tuner == nil {
		if done, err := c.open(t); done || err != nil {
			return err
		}
	}
	nanoseconds := func(ticks uint64) int64 { return int64(min(ticks, 1<<42)) * 2 / 5 }
	result := tune.Result{Spent: nanoseconds(t.Spent)}
	for _, ticks := range t.Samples[:min(t.Timed, engine.MaxSamples)] {
		result.Samples = append(result.Samples, nanoseconds(ticks))
	}
	if t.totals != nil {
		if err := c.p.conclude(t.totals); err != nil {
			return err
		}
		result.Totals, t.totals = t.totals.words, nil
	}
	o := t.tuner.Next(result)
	if o.Largest {
		t.totals = c.startAgreement(reduce.Max, o.Share)
	} else if o.Share != nil {
		t.totals = c.startAgreement(reduce.Sum, o.Share)
	}
	t.order(t.candidates[o.Choice].Algorithm, o.Calls, o.Timed)
	return nil
}

// open takes the steps before there is a tuner, and reports whether it has given an order.
func (c *Comm) open(t *tuning) (bool, error) {
	forced := t.key.forced
	if forced != nil && !forced.Fits(c.callOf(t.key, true)) {
		forced = nil
	}
	if c.wantsShelves() && !t.key.unusual && !t.key.kind.IsVector() {
		t.opening++
		switch {
		case forced == nil && t.opening == 1:
			t.order(coll.Choose(c.callOf(t.key, false)), openingCalls, false)
			return true, nil
		case forced == nil && t.opening == 2:
			c.offerShelf()
			t.order(t.algorithm, t.key.slack(), false)
			return true, nil
		}
		if err := c.agreeOnShelves(); err != nil {
			return false, err
		}
	}
	known := c.callOf(t.key, c.shelves == shelvesInUse)
	fixed := forced != nil && forced.Fits(known)
	t.candidates = coll.Candidates(known)
	if fixed && (!c.p.Profiled() || c.mixed) || len(t.candidates) == 1 || !c.p.Settings.Tuning {
		t.order(c.untuned(known), math.MaxInt/2, false)
		return true, nil
	}
	if fixed { // a profile is to say what forcing it costs
		first := coll.Candidate{Algorithm: forced, Estimate: t.candidates[0].Estimate}
		t.candidates = slices.Insert(slices.DeleteFunc(t.candidates, func(o coll.Candidate) bool { return o.Algorithm == forced }), 0, first)
	}
	config := tune.Config{Fixed: fixed, Ranks: c.Size(), RunsAhead: t.key.runsAhead(), Slack: t.key.slack() - 1}
	if known.CPUs > 0 {
		config.Crowd = (c.Size() - 1) / known.CPUs
	}
	config.Agreement = coll.Candidates(c.callOf(tuningKey{kind: plan.Allreduce, class: 7}, false))[0].Estimate
	for _, candidate := range t.candidates {
		config.Estimates = append(config.Estimates, candidate.Estimate)
	}
	t.tuner = tune.New(config)
	return false, nil
}
