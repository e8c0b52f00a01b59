// Package report analyses a profile. New computes the totals, Analysis.Findings diagnoses what slowed
// the job, and Summary writes what mpirun prints. The launcher imports this package, so it uses
// only the standard library. The full views of tutti report are in tools/report.
package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/profile"
)

// Analysis is a profile with its totals. They are floats, so that no values in a file can overflow them.
type Analysis struct {
	*profile.Profile
	Present []int       // the ranks that have figures
	ByRank  []Breakdown // by rank in the world
	Total   Breakdown
	BySite  []SiteTotal // the call sites that were used, longest time first
}

// Breakdown divides a run's time, in nanoseconds. The parts add up to more than Run if several threads were in calls at once.
type Breakdown struct {
	Run      float64
	Compute  float64 // outside MPI
	Transfer float64 // in calls, and not waiting
	Wait     float64
	Setup    float64 // in MPI_Init and MPI_Finalize
}

// SiteTotal sums up a call site over all ranks.
type SiteTotal struct {
	profile.Site
	Ranks      int
	Counted    Counted
	Time, Wait float64
	Waits      []WaitTotal // longest first
}

// WaitTotal sums up the waits of one pattern that one rank caused at a site.
type WaitTotal struct {
	Pattern     profile.Pattern
	Cause       int
	Waiters     []int
	Count, Time float64
}

// New computes the totals of a profile. Its indices must be in range, which profile.Decode checks.
func New(p *profile.Profile) *Analysis {
	d := &Analysis{Profile: p, ByRank: make([]Breakdown, len(p.Ranks)), BySite: make([]SiteTotal, len(p.Sites))}
	for rank, r := range p.Ranks {
		if r.Run <= 0 {
			continue
		}
		s := Breakdown{Run: float64(r.Run)}
		for _, c := range r.Calls {
			time, wait := Times(c)
			if isSetup(p.Sites[c.Site]) {
				s.Setup += time
			} else {
				s.Transfer += time - wait
				s.Wait += wait
			}
			t := &d.BySite[c.Site]
			t.Ranks++
			t.Counted.Calls += float64(c.Count)
			t.Counted.Bytes += float64(c.Bytes)
			t.Time += time
			t.Wait += wait
			for _, w := range c.Waits {
				t.Waits = append(t.Waits, WaitTotal{w.Pattern, w.Cause, []int{rank}, float64(w.Count), float64(w.Time)})
			}
		}
		s.Compute = max(0, s.Run-s.Transfer-s.Wait-s.Setup)
		d.Present = append(d.Present, rank)
		d.ByRank[rank] = s
		d.Total.add(s)
	}
	pools := d.Pools(d.Present...)
	for i := range d.BySite {
		t := &d.BySite[i]
		t.Site = p.Sites[i]
		t.Counted = cmp.Or(pools[t.Pool], t.Counted)
		t.Waits = mergeWaits(t.Waits)
	}
	d.BySite = slices.DeleteFunc(d.BySite, func(t SiteTotal) bool { return t.Ranks == 0 })
	slices.SortStableFunc(d.BySite, func(a, b SiteTotal) int { return cmp.Compare(b.Time, a.Time) })
	return d
}

func (s *Breakdown) add(t Breakdown) {
	*s = Breakdown{s.Run + t.Run, s.Compute + t.Compute, s.Transfer + t.Transfer, s.Wait + t.Wait, s.Setup + t.Setup}
}

// Times returns the time in some calls, and how much of it was waiting.
func Times(c profile.Calls) (time, wait float64) {
	for _, w := range c.Waits {
		wait += max(0, float64(w.Time))
	}
	time = max(0, float64(c.Time))
	return time, min(time, wait)
}

// mergeWaits adds up the waits that have the same cause and pattern, and sorts them, longest first.
func mergeWaits(waits []WaitTotal) (merged []WaitTotal) {
	order := func(a, b WaitTotal) int {
		return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Pattern, b.Pattern))
	}
	slices.SortStableFunc(waits, order)
	for _, w := range waits {
		if len(merged) == 0 || order(merged[len(merged)-1], w) != 0 {
			merged = append(merged, w)
			continue
		}
		m := &merged[len(merged)-1]
		m.Waiters = append(m.Waiters, w.Waiters...)
		m.Count += w.Count
		m.Time += w.Time
	}
	slices.SortStableFunc(merged, func(a, b WaitTotal) int { return cmp.Compare(b.Time, a.Time) })
	return merged
}

// Share returns a time that is summed over the ranks as a fraction of the whole run.
func (d *Analysis) Share(time float64) float64 { return Ratio(time, d.Total.Run) }

// Mean divides a sum by the number of ranks that have figures.
func (d *Analysis) Mean(sum float64) float64 { return Ratio(sum, float64(len(d.Present))) }

// median returns the lower median over the ranks, so that one of two ranks can exceed it.
func (d *Analysis) median(of func(rank int) float64) float64 {
	values := make([]float64, len(d.Present))
	for i, rank := range d.Present {
		values[i] = of(rank)
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// callName returns a call's name in a form that is the same in every language, such as allreduce.
func callName(s profile.Site) string {
	name := strings.ToLower(s.Call[strings.LastIndexByte(s.Call, '.')+1:])
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(name, "mpi_"), "_c"), "_", "")
}

// isSetup reports whether a call initializes or finalizes MPI.
func isSetup(s profile.Site) bool {
	switch callName(s) {
	case "init", "initthread", "finalize", "sessioninit", "sessionfinalize", "main":
		return true
	}
	return false
}

// isPoll reports whether a call is a test or a non-blocking probe.
func isPoll(s profile.Site) bool {
	name := callName(s)
	return slices.ContainsFunc([]string{"test", "requestgetstatus", "iprobe", "improbe", "parrived", "wintest"}, func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
}

// largest returns the key with the greatest value, or the lowest of several such keys. The map must not be empty.
func largest(values map[int]float64) int {
	return slices.MaxFunc(slices.Sorted(maps.Keys(values)), func(a, b int) int { return cmp.Compare(values[a], values[b]) })
}
