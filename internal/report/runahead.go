package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tutti-mpi/tutti/internal/profile"
)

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
