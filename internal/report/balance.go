package report

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/tutti-mpi/tutti/internal/profile"
)

// A rank is heavily loaded if it computes more than this many times as long as the median rank.
const heavyRatio = 1.2

type waitAt struct {
	profile.Wait
	site int
}

// waits yields each rank's waits, except those in MPI_Init and MPI_Finalize.
func (d *Analysis) waits() iter.Seq2[int, waitAt] {
	return func(yield func(int, waitAt) bool) {
		for _, rank := range d.Present {
			for _, c := range d.Ranks[rank].Calls {
				if isSetup(d.Sites[c.Site]) {
					continue
				}
				for _, w := range c.Waits {
					if w.Time > 0 && !yield(rank, waitAt{w, c.Site}) {
						return
					}
				}
			}
		}
	}
}

// stalled returns how long a rank was runnable and had no CPU.
func (d *Analysis) stalled(rank int) float64 {
	r := &d.Ranks[rank]
	return d.ByRank[rank].Run * min(1, max(0, r.Stalled)/max(1, r.BusyThreads))
}

func (d *Analysis) compute(rank int) float64 { return d.ByRank[rank].Compute }

// work returns a rank's computing time without the share in which it had no CPU.
func (d *Analysis) work(rank int) float64 {
	return d.compute(rank) * (1 - Ratio(d.stalled(rank), d.ByRank[rank].Run))
}

// unbalanced finds load imbalance. It blames a rank only if that computes longer than most, and
// others wait for it. A rank that is late because it waited, for another rank or a CPU, is not blamed.
func (d *Analysis) unbalanced() *Finding {
	usual, usualWork := d.median(d.compute), d.median(d.work)
	extra := map[int]float64{}
	for _, rank := range d.Present {
		// Ranks queue for CPUs in their waits too, so the lesser of the two ratios counts.
		ratio := min(d.compute(rank)/usual, d.work(rank)/usualWork)
		if more := d.compute(rank) * (1 - 1/ratio); ratio > heavyRatio && d.Share(more)*float64(len(d.Present)) >= minShare {
			extra[rank] = more
		}
	}
	if len(extra) == 0 {
		return nil
	}
	origin := d.origins(extra)
	bySite, blame := map[int]float64{}, map[int]float64{}
	for rank, w := range d.waits() {
		switch {
		case w.Pattern == profile.RunningAhead:
		case w.Cause < 0 && extra[rank] == 0:
			bySite[w.site] += float64(w.Time)
		case w.Cause >= 0 && origin[w.Cause] >= 0 && origin[w.Cause] != rank:
			bySite[w.site] += float64(w.Time)
			blame[origin[w.Cause]] += float64(w.Time)
		}
	}
	if len(bySite) == 0 {
		return nil
	}
	if len(blame) == 0 {
		blame = extra
	}
	worst := largest(blame)
	problem, site, share := d.spent("waiting", bySite)
	if !d.matters(min(share, Ratio(extra[worst], d.Mean(d.Total.Run)))) {
		return nil
	}
	culprits := slices.DeleteFunc(slices.Sorted(maps.Keys(blame)), func(rank int) bool { return blame[rank] < blame[worst]/10 })
	who, whose := "it computes", "its"
	if len(culprits) > 1 {
		who, whose = Cause(worst)+" computes", "their"
	}
	heavy := d.compute(worst)
	if d.work(worst)/usualWork < heavy/usual {
		heavy, usual = d.work(worst), usualWork
	}
	return &Finding{
		Unbalanced, share, problem,
		fmt.Sprintf("%s: %s %s.", d.lateness(culprits, site), who, versusMedian(heavy, usual)),
		"Balance " + whose + " work; a barrier will not help.",
	}
}

// origins returns, for each rank, the heavily loaded rank that its chain of longest waits leads to, or -1.
func (d *Analysis) origins(heavy map[int]float64) []int {
	waited := make([]map[int]float64, len(d.Ranks))
	for rank, w := range d.waits() {
		if w.Cause >= 0 {
			if waited[rank] == nil {
				waited[rank] = map[int]float64{}
			}
			waited[rank][w.Cause] += float64(w.Time)
		}
	}
	behind := make([][]int, len(d.Ranks))
	for rank, causes := range waited {
		if causes != nil && heavy[rank] == 0 {
			cause := largest(causes)
			behind[cause] = append(behind[cause], rank)
		}
	}
	origin := slices.Repeat([]int{-1}, len(d.Ranks))
	for first := range heavy {
		for queue := []int{first}; len(queue) > 0; queue = append(queue[1:], behind[queue[0]]...) {
			origin[queue[0]] = first
		}
	}
	return origin
}

// lateness returns a sentence on how often the culprits delayed the calls at a site. It counts the
// calls of only those ranks that they delayed at least once.
func (d *Analysis) lateness(culprits []int, site int) string {
	var late, calls, direct, all float64
	how := "arrived last"
	for _, rank := range d.Present {
		for _, c := range d.Ranks[rank].Calls {
			if c.Site != site {
				continue
			}
			before := late
			for _, w := range c.Waits {
				all += float64(w.Time)
				if _, found := slices.BinarySearch(culprits, w.Cause); found {
					late += float64(w.Count)
					direct += float64(w.Time)
					if w.Pattern == profile.LateSender || w.Pattern == profile.LateReceiver || w.Pattern == profile.LateBroadcast || w.Pattern == profile.LateNeighbor {
						how = "came late"
					}
				}
			}
			_, isCulprit := slices.BinarySearch(culprits, rank)
			if late > before && !isCulprit {
				calls += float64(c.Count)
			} else {
				late = before
			}
		}
	}
	if late == 0 || direct < 0.6*all {
		return "The delay starts at " + Ranks(culprits)
	}
	// A sampled caller's own calls were not counted, and a loop of polls makes many calls in each wait.
	if d.Sites[site].Pool != 0 || isPoll(d.Sites[site]) {
		return capital(Ranks(culprits)) + " " + how
	}
	return fmt.Sprintf("%s %s in %s of the calls", capital(Ranks(culprits)), how, Percent(min(1, Ratio(late, calls))))
}

// versusMedian describes a rank's computing time by comparing it with the median rank's.
func versusMedian(work, usual float64) string {
	if work > 20*usual {
		return fmt.Sprintf("for %s, and the median rank for %s", Duration(work), Duration(usual))
	}
	return fmt.Sprintf("%.1f times as long as the median rank", Ratio(work, usual))
}

// runningAhead finds ranks that only send in a collective, and so run ahead of the others until flow control stops them.
func (d *Analysis) runningAhead() *Finding {
	bySite, blame, ahead := map[int]float64{}, map[int]float64{}, map[int]float64{}
	for rank, w := range d.waits() {
		if w.Pattern == profile.RunningAhead {
			bySite[w.site] += float64(w.Time)
			blame[w.Cause] += float64(w.Time)
			ahead[rank] += float64(w.Time)
		}
	}
	if len(bySite) == 0 {
		return nil
	}
	problem, _, share := d.spent("held back", bySite)
	slow := largest(blame)
	evidence, advice := capital(Ranks(slices.Sorted(maps.Keys(ahead))))+" ran as far ahead of ", "Make"
	if slow < 0 {
		evidence += "the others as Tutti allows."
	} else {
		// If the slow rank was only waiting for a CPU, the finding is oversubscription.
		if !d.matters(share - d.Share(d.stalled(slow)*float64(len(ahead)))) {
			return nil
		}
		evidence += Cause(slow) + " as Tutti allows."
		if quick := largest(ahead); d.compute(slow) > heavyRatio*d.compute(quick) {
			evidence += fmt.Sprintf(" %s computes for %s, and %s for %s.", capital(Cause(slow)), Duration(d.compute(slow)), Cause(quick), Duration(d.compute(quick)))
			advice = "Take work off " + Cause(slow) + ", or make"
		}
	}
	if !d.matters(share) {
		return nil
	}
	return &Finding{RunningAhead, share, problem, evidence, advice + " fewer calls with more data in each; a barrier will not help."}
}
