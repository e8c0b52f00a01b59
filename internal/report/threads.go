package report

import (
	"fmt"
	"math"
)

// load sums up the threads of one host's ranks.
type load struct {
	ranks         int
	busy, stalled float64
	usable        float64 // the CPUs that the busy threads could use, as they are bound
}

func (d *Analysis) loads() []load {
	loads := make([]load, len(d.Hosts))
	for _, rank := range d.Present {
		r := &d.Ranks[rank]
		l := &loads[r.Host]
		*l = load{l.ranks + 1, l.busy + r.BusyThreads, l.stalled + r.Stalled, l.usable + min(r.BusyThreads, float64(r.CPUs))}
	}
	return loads
}

// tightlyBoundRanks returns the ranks whose threads queued while other CPUs of their host were idle,
// and the fraction of its run that each lost.
func (d *Analysis) tightlyBoundRanks() (ranks []int, loss map[int]float64) {
	loads, loss := d.loads(), map[int]float64{}
	for _, rank := range d.Present {
		r := &d.Ranks[rank]
		cpus, idle := float64(r.CPUs), float64(d.Hosts[r.Host].CPUs)-loads[r.Host].usable
		if r.CPUs <= 0 || r.BusyThreads < cpus+0.5 || r.Stalled < 0.5 || idle < 0.5 {
			continue
		}
		if share := 1 - cpus/min(r.BusyThreads, cpus+idle); d.matters(share) {
			ranks = append(ranks, rank)
			loss[rank] = share
		}
	}
	return ranks, loss
}

// tightBinding finds ranks that are bound to fewer CPUs than they have busy threads.
func (d *Analysis) tightBinding() *Finding {
	ranks, loss := d.tightlyBoundRanks()
	if len(ranks) == 0 {
		return nil
	}
	worst := largest(loss)
	r := &d.Ranks[worst]
	host := d.Hosts[r.Host]
	return &Finding{
		TightBinding, loss[worst],
		fmt.Sprintf("The threads of %s were penned on too few cores.", Ranks(ranks)),
		fmt.Sprintf("%s kept %.1f threads busy on %s, so they queued for %s of their time, while %s had %s and some were idle.",
			capital(Cause(worst)), r.BusyThreads, Plural(r.CPUs, "CPU"), Percent(min(1, r.Stalled/r.BusyThreads)), short(host.Name), Plural(host.CPUs, "CPU")),
		fmt.Sprintf("Use --bind-to none, or give each rank more with --map-by core:pe=%.0f.", min(math.Ceil(r.BusyThreads-0.25), float64(host.CPUs))),
	}
}

// oversubscribed finds hosts with more busy threads than CPUs. It counts only the job's own
// threads, since a profile says nothing of other programs.
func (d *Analysis) oversubscribed() *Finding {
	loads, loss := d.loads(), map[int]float64{}
	for i, l := range loads {
		cpus := float64(d.Hosts[i].CPUs)
		if cpus <= 0 || l.busy < max(cpus+0.5, 1.25*cpus) {
			continue
		}
		if share := min(1-cpus/l.busy, l.stalled/l.busy); d.matters(share) {
			loss[i] = share
		}
	}
	bound, _ := d.tightlyBoundRanks()
	for _, rank := range bound { // their binding should be fixed first
		delete(loss, d.Ranks[rank].Host)
	}
	if len(loss) == 0 {
		return nil
	}
	worst := largest(loss)
	host, l := d.Hosts[worst], loads[worst]
	where := short(host.Name)
	if len(loss) > 1 {
		where += " and " + Plural(len(loss)-1, "other host")
	}
	advice := fmt.Sprintf("Run at most %s there, or add hosts.", Plural(host.CPUs, "rank"))
	if l.ranks <= host.CPUs {
		advice = fmt.Sprintf("Start at most %s in each rank, as with OMP_NUM_THREADS=%d, or run fewer ranks there.", Plural(host.CPUs/l.ranks, "thread"), host.CPUs/l.ranks)
	}
	return &Finding{
		Oversubscribed, loss[worst],
		fmt.Sprintf("There were more busy threads than cores on %s.", where),
		fmt.Sprintf("Its %s kept %.1f threads busy on %s, so they queued for %s of their time.",
			Plural(l.ranks, "rank"), l.busy, Plural(host.CPUs, "CPU"), Percent(min(1, l.stalled/l.busy))),
		advice,
	}
}
