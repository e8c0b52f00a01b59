package report

import (
	"cmp"
	"slices"
)

// Kind is the category of a finding.
type Kind string

// The kinds of finding. docs/profiling.md describes them.
const (
	Unbalanced      Kind = "unbalanced rank"
	MovingImbalance Kind = "moving imbalance"
	TakingTurns     Kind = "taking turns"
	Latency         Kind = "latency"
	SharedCPUs      Kind = "shared CPUs"
	RunningAhead    Kind = "running ahead"
	TinyCalls       Kind = "tiny calls"
	TightBinding    Kind = "tight binding"
	Oversubscribed  Kind = "too many threads"
	ForcedAlgorithm Kind = "forced algorithm"
	SlowStart       Kind = "slow start-up"
	LocalTCP        Kind = "TCP within a host"
)

// Finding is something that slowed the job. Its sentences are safe to print.
type Finding struct {
	Kind                      Kind
	Share                     float64 // the fraction of the run that it cost; for some kinds an estimate
	Problem, Evidence, Advice string
}

func (f Finding) String() string { return f.Problem + " " + f.Evidence + " " + f.Advice }

// A loss below either of these thresholds is within the noise of a healthy run.
const (
	minShare = 0.1
	minLoss  = 100e6 // nanoseconds a rank
)

// matters reports whether losing this fraction of the run deserves a finding.
func (d *Analysis) matters(share float64) bool {
	return share >= minShare && share*d.Mean(d.Total.Run) >= minLoss
}

// Findings returns at most one finding of each kind, largest first.
func (d *Analysis) Findings() (all []Finding) {
	if len(d.Present) == 0 {
		return nil
	}
	for _, find := range []func() *Finding{d.unbalanced, d.runningAhead, d.tinyCalls, d.tightBinding, d.oversubscribed, d.sharedCPUs, d.forced, d.slowStart, d.localTCP} {
		if f := find(); f != nil {
			all = append(all, *f)
		}
	}
	if f := d.otherWaiting(all); f != nil {
		all = append(all, *f)
	}
	slices.SortStableFunc(all, func(a, b Finding) int { return cmp.Compare(b.Share, a.Share) })
	return all
}

// spent turns the time lost at each call site into a sentence such as "40% of the run was spent waiting in ...".
// It also returns the site with the most time, and the fraction of the run that all sites make up.
func (d *Analysis) spent(doing string, bySite map[int]float64) (sentence string, site int, share float64) {
	site = largest(bySite)
	var sum float64
	for _, time := range bySite {
		sum += time
	}
	share = min(1, d.Share(sum))
	sentence = Percent(share) + " of the run was spent " + doing
	if bySite[site] < 0.95*sum {
		sentence += ", above all"
	}
	return sentence + " in " + callAt(d.Sites[site]) + ".", site, share
}
