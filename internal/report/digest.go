// Package report says what a profile means: its totals, its findings, and the summary that mpirun prints.
// The launcher imports it, so it keeps to the standard library. Package show has the larger views.
package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/profile"
)

// Digest is a profile with its sums. They are floats, which no file can overflow.
type Digest struct {
	*profile.Profile
	Present []int   // the ranks that have figures
	ByRank  []Split // by rank in the world
	Total   Split
	BySite  []SiteTotal // of the sites that were called, longest first
}

// Split divides a run's nanoseconds. The parts exceed Run where several threads were in calls at once.
type Split struct {
	Run      float64
	Compute  float64 // outside MPI
	Transfer float64 // in calls, and not waiting
	Wait     float64
	Setup    float64 // in MPI_Init and MPI_Finalize
}

// SiteTotal sums up a site over all ranks.
type SiteTotal struct {
	profile.Site
	Index                    int // in Sites
	Ranks                    int
	Count, Bytes, Time, Wait float64
	Waits                    []WaitTotal // longest first
}

// WaitTotal sums up the waits of one pattern that one rank caused at a site.
type WaitTotal struct {
	Pattern     profile.Pattern
	Cause       int
	Waiters     []int
	Count, Time float64
}

// New sums up a profile whose indices are in range.
func New(p *profile.Profile) *Digest {
	d := &Digest{Profile: p, ByRank: make([]Split, len(p.Ranks)), BySite: make([]SiteTotal, len(p.Sites))}
	for rank, r := range p.Ranks {
		if r.Run <= 0 {
			continue
		}
		s := Split{Run: float64(r.Run)}
		for _, c := range r.Calls {
			time, wait := Times(c)
			if isSetup(p.Sites[c.Site]) {
				s.Setup += time
			} else {
				s.Transfer, s.Wait = s.Transfer+time-wait, s.Wait+wait
			}
			t := &d.BySite[c.Site]
			t.Ranks++
			t.Count, t.Bytes, t.Time, t.Wait = t.Count+float64(c.Count), t.Bytes+float64(c.Bytes), t.Time+time, t.Wait+wait
			for _, w := range c.Waits {
				t.Waits = append(t.Waits, WaitTotal{w.Pattern, w.Cause, []int{rank}, float64(w.Count), float64(w.Time)})
			}
		}
		s.Compute = max(0, s.Run-s.Transfer-s.Wait-s.Setup)
		d.Present, d.ByRank[rank] = append(d.Present, rank), s
		d.Total.Add(s)
	}
	for i := range d.BySite {
		t := &d.BySite[i]
		t.Site, t.Index, t.Waits = p.Sites[i], i, merge(t.Waits)
	}
	d.BySite = slices.DeleteFunc(d.BySite, func(t SiteTotal) bool { return t.Ranks == 0 })
	slices.SortStableFunc(d.BySite, func(a, b SiteTotal) int { return cmp.Compare(b.Time, a.Time) })
	return d
}

// Add adds another run to s.
func (s *Split) Add(t Split) {
	*s = Split{s.Run + t.Run, s.Compute + t.Compute, s.Transfer + t.Transfer, s.Wait + t.Wait, s.Setup + t.Setup}
}

// Times returns the time in some calls, and how much of it was waiting.
func Times(c profile.Calls) (time, wait float64) {
	for _, w := range c.Waits {
		wait += max(0, float64(w.Time))
	}
	time = max(0, float64(c.Time))
	return time, min(time, wait)
}

func merge(waits []WaitTotal) (merged []WaitTotal) {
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
		m.Waiters, m.Count, m.Time = append(m.Waiters, w.Waiters...), m.Count+w.Count, m.Time+w.Time
	}
	slices.SortStableFunc(merged, func(a, b WaitTotal) int { return cmp.Compare(b.Time, a.Time) })
	return merged
}

// Share is the part of the run that a time, summed over ranks, makes up.
func (d *Digest) Share(time float64) float64 { return Ratio(time, d.Total.Run) }

// Mean is a sum's part for each rank that has figures.
func (d *Digest) Mean(sum float64) float64 { return Ratio(sum, float64(len(d.Present))) }

// median is the lower median over the ranks, so that of two ranks one can exceed it.
func (d *Digest) median(of func(rank int) float64) float64 {
	values := make([]float64, len(d.Present))
	for i, rank := range d.Present {
		values[i] = of(rank)
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// verb is a call's name as all languages share it, such as allreduce.
func verb(s profile.Site) string {
	name := strings.ToLower(s.Call[strings.LastIndexByte(s.Call, '.')+1:])
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(name, "mpi_"), "_c"), "_", "")
}

func isSetup(s profile.Site) bool {
	switch verb(s) {
	case "init", "initthread", "finalize", "sessioninit", "sessionfinalize", "main":
		return true
	}
	return false
}

// largest returns the key with the greatest value, and the least such key. The map must not be empty.
func largest(values map[int]float64) int {
	return slices.MaxFunc(slices.Sorted(maps.Keys(values)), func(a, b int) int { return cmp.Compare(values[a], values[b]) })
}
