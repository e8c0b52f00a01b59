package measure

import (
	"fmt"
	"slices"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

const (
	// The tuner may take this many batches to settle: in the sweep, and when a suspect is measured again.
	sweepSettling, recheckSettling = 150, 1000

	// A suspect becomes a finding only if every pass confirms it. Each pass takes several pairs of samples.
	recheckPasses, recheckPairs = 3, 8
)

// Run is called by every rank of the world, with the bytes of memory that its host has
// available. Each rank gets the same events.
func Run(world *core.Comm, c Config, memory int64, emit func(Event)) error {
	j, err := newJob(world, c, memory, emit)
	if err != nil {
		return err
	}
	rows, err := j.sweep()
	if err != nil {
		return err
	}
	findings := suspects(rows)
	for pass := 1; pass <= recheckPasses; pass++ {
		findings = j.recheck(findings, fmt.Sprintf("measuring suspects again (%d of %d)", pass, recheckPasses))
	}
	if j.err != nil {
		return j.err
	}
	for _, f := range findings {
		emit(Event{Finding: &f})
	}
	emit(Event{Complete: true})
	return nil
}

// sweep measures every operation. It goes size by size, so that operations which a guideline compares are close in time.
func (j *job) sweep() (rows []Row, err error) {
	var work []*workload
	for _, size := range append([]int{0}, j.sizes()...) {
		for _, op := range operations {
			empty := op.pair == nil && op.kind == plan.Barrier
			if !slices.Contains(j.Ops, op.family()) || empty != (size == 0) || op.pair != nil && j.partner(op) == 0 {
				continue
			}
			if w := j.newWorkload(op, size); w != nil {
				work = append(work, w)
			} else {
				j.emit(Event{Omitted: &Case{Op: op.name, Bytes: size}})
			}
		}
	}
	for i, w := range work {
		j.emit(Event{Progress: &Progress{"measuring", i, len(work)}})
		row, err := w.measure(w.newTrials())
		if err != nil {
			return nil, fmt.Errorf("%s of %d bytes: %w", w.op.name, w.bytes, err)
		}
		if row != nil {
			rows = append(rows, *row)
			j.emit(Event{Row: row})
		}
	}
	return rows, nil
}

// newTrials returns a trial for each way to run the workload. The first is the tuner's choice.
func (w *workload) newTrials() (trials []*trial) {
	add := func(forced, byHand string, s step) {
		t := &trial{Case: Case{w.op.name, w.bytes, forced, byHand}, workload: w, step: s}
		trials = append(trials, t)
		w.trials[t.Case] = t
	}
	if w.op.pair != nil {
		add("", "", w.op.pair(w))
		return trials
	}
	add("", "", w.collectives(w.tuned, w.arguments(w.op.kind)))
	for _, s := range w.op.byHand {
		add("", s.name, s.call(w))
	}
	if w.Algorithms {
		for _, name := range w.forced.Algorithms(w.op.kind) {
			add(name, "", w.collectives(w.forced, w.arguments(w.op.kind)))
		}
	}
	return trials
}

// measure times the trials. It leaves out those that deliver wrong data, and returns nil if the first does.
func (w *workload) measure(trials []*trial) (*Row, error) {
	for _, t := range trials {
		t.begin()
		t.settle(sweepSettling * w.Batch)
	}
	own := trials[0]
	unsettled := own.unsettled()
	sampleInTurn(trials, w.Repeats, w.Batch, func(t *trial) bool { return t != own && t.farBehind(trials) })
	for _, t := range trials { // again, now that the tuner has moved on and every ring buffer has wrapped around
		if t == own || len(t.samples) > 1 {
			t.check()
		}
	}
	if w.err != nil || own.failed {
		return nil, w.err
	}
	row := &Row{Op: own.Op, Bytes: own.Bytes, Peer: w.peer, Figure: own.figure(), Chosen: own.chosen(), Unsettled: unsettled}
	for _, t := range trials[1:] {
		switch {
		case t.failed:
		case t.Forced != "":
			row.Forced = append(row.Forced, t.figure())
		default:
			row.ByHand = append(row.ByHand, t.figure())
		}
	}
	return row, nil
}

// recheck measures each suspect pair side by side, and returns those that are confirmed.
func (j *job) recheck(suspects []Finding, stage string) (kept []Finding) {
	for i, f := range suspects {
		j.emit(Event{Progress: &Progress{stage, i, len(suspects)}})
		slow, fast := j.trials[f.Slow.Case], j.trials[f.Fast.Case]
		slow.settle(recheckSettling * j.Batch)
		if slow.unsettled() { // the tuner is still trying algorithms
			continue
		}
		sampleInTurn([]*trial{slow, fast}, recheckPairs, 2*j.Batch, func(*trial) bool { return false })
		f.Chosen = slow.chosen()
		if f, ok := confirm(f, slow.samples, fast.samples); ok {
			kept = append(kept, f)
		}
	}
	return kept
}
