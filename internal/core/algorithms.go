package core

import (
	"fmt"
	"math/bits"
	"os"
	"strings"
	"time"

	"github.com/tutti-mpi/tutti/internal/coll"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// This file has what users see of the choice of collective algorithms, and how they override it.

type forcedAlgorithms [plan.Kinds]*coll.Algorithm

func forcedBy(values settings.Values) (forced forcedAlgorithms, err error) {
	for kind := range plan.Kinds {
		forced[kind], err = coll.Lookup(kind, values.Algorithms[kind])
		if err != nil {
			return forced, err
		}
	}
	return forced, nil
}

// CheckAlgorithms returns an error if the settings force an algorithm that does not exist.
func CheckAlgorithms(values settings.Values) error {
	_, err := forcedBy(values)
	return err
}

func (c *Comm) forcedFor(kind plan.Kind) *coll.Algorithm {
	if c.forced != nil {
		return c.forced[kind]
	}
	return c.p.forced[kind]
}

// Algorithms returns the names of the algorithms that can run the communicator's blocking calls of a kind.
func (c *Comm) Algorithms(kind plan.Kind) (names []string) {
	c.p.Engine.Lock()
	defer c.p.Engine.Unlock()
	known := c.callOf(tuningKey{kind: kind}, c.segments == segmentsInUse || c.wantsSegments())
	for _, a := range coll.Algorithms(kind) {
		if a.Fits(known) {
			names = append(names, a.Name)
		}
	}
	return names
}

// Force makes the communicator use an algorithm or, with "", gives the choice back to its tuners, which resume where
// they were. All its ranks call it between the same two collectives.
func (c *Comm) Force(kind plan.Kind, name string) error {
	a, err := coll.Lookup(kind, name)
	if err != nil {
		return err
	}
	return c.p.Locked(func() error {
		if c.forced == nil {
			c.forced = new(c.p.forced)
		}
		c.forced[kind] = a
		c.ForgetPlans()
		return nil
	})
}

// Chosen returns the algorithm in use for blocking calls with items of a size, or "" before the first such call.
func (c *Comm) Chosen(kind plan.Kind, itemBytes int) string {
	if t := c.findTuning(tuningKey{kind: kind, class: bits.Len(uint(itemBytes))}); t != nil {
		return t.chosen().Name
	}
	return ""
}

func (t *tuning) chosen() *coll.Algorithm {
	if t.tuner != nil {
		return t.candidates[t.tuner.Choice].Algorithm
	}
	return t.algorithm
}

// maxReported bounds the report of a program that makes communicators without end.
const maxReported = counters.MaxAlgorithms

type reported struct {
	*tuning
	ranks, nodes int
}

// registerTuning enters a new tuning in the report of algorithms and in the profile, on a communicator's rank 0.
func (p *Process) registerTuning(c *Comm, t *tuning) {
	wanted := p.Settings.ReportAlgorithms || p.Profiled()
	if !wanted || c.Rank != 0 || c.Size() == 1 || len(p.reported) >= maxReported {
		return
	}
	if p.Profiled() {
		t.entry = &p.Engine.Profile.Counters().Algorithms[len(p.reported)]
		t.entry.Operation.Set(t.key.kind.String())
		t.entry.Bytes = 1 << t.key.class >> 1
		t.entry.Ranks = int64(c.Size())
		t.Tally = raw.RefTo(&t.entry.Count)
	}
	layout := c.layout()
	p.reported = append(p.reported, reported{t, c.Size(), layout.Nodes()})
}

// reportAlgorithms prints a line for each kind and size of call, on the communicators of which this is rank 0.
func (p *Process) reportAlgorithms() {
	if !p.Settings.ReportAlgorithms {
		return
	}
	var text strings.Builder
	for _, r := range p.reported {
		size := ""
		if low := 1 << r.key.class >> 1; low > 0 {
			size = fmt.Sprintf(" of %d to %d bytes", low, 2*low-1)
		}
		fmt.Fprintf(&text, "tutti: %v%s on %d ranks", r.key.kind, size, r.ranks)
		if r.nodes > 1 {
			fmt.Fprintf(&text, " of %d nodes", r.nodes)
		}
		fmt.Fprintf(&text, ", %d calls: %s (%s)\n", r.calls-r.Left, r.chosen().Name, r.why())
	}
	os.Stderr.WriteString(text.String())
	p.Settings.ReportAlgorithms = false
}

func (t *tuning) why() string {
	switch {
	case t.key.forced == t.chosen():
		return "forced"
	case t.key.forced != nil:
		return "by the cost model, since " + t.key.forced.Name + " cannot make this call"
	case len(t.candidates) == 1:
		return "the only one"
	case t.tuner == nil || t.tuner.Checks == 0:
		return "by the cost model"
	}
	var times []string
	for i, took := range t.tuner.Times {
		if took > 0 {
			times = append(times, fmt.Sprintf("%s %v", t.candidates[i].Name, time.Duration(took)))
		}
	}
	return "by timing: " + strings.Join(times, ", ")
}
