package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	slowRatio = 1.25 // a forced algorithm is slow if it takes this many times as long as the fastest
	longStart = 2e9  // nanoseconds; ssh and an interpreter's imports can take a second in a healthy job
	// Loopback TCP adds roughly these nanoseconds to a message and to a byte. They only bound an estimate.
	tcpMessage, tcpByte = 10e3, 0.5
)

// forced finds a collective algorithm that the user has forced, and that is slower than another.
func (d *Analysis) forced() *Finding {
	loss, faster := map[int]float64{}, map[int]string{}
	var sum float64
	for i, a := range d.Algorithms {
		best := a.Name
		for _, name := range slices.Sorted(maps.Keys(a.Times)) {
			if time := a.Times[name]; time > 0 && time < a.Times[best] {
				best = name
			}
		}
		own, fastest := float64(a.Times[a.Name]), float64(a.Times[best])
		if a.Forced && fastest > 0 && own >= slowRatio*fastest {
			// Only the communicator's ranks lose the time.
			loss[i] = (own - fastest) * float64(a.Count) * float64(min(a.Ranks, len(d.Present)))
			faster[i] = best
			sum += loss[i]
		}
	}
	share := min(1, d.Share(sum))
	if !d.matters(share) {
		return nil
	}
	worst := largest(loss)
	a := d.Algorithms[worst]
	return &Finding{
		ForcedAlgorithm, share,
		fmt.Sprintf("About %s of the run was lost to a forced algorithm.", Percent(share)),
		fmt.Sprintf("In %s calls of %s of %s on %s, %s took %s a call where %s took %s.", Count(a.Count), short(a.Operation), Bytes(a.Bytes),
			Plural(a.Ranks, "rank"), short(a.Name), Duration(a.Times[a.Name]), short(faster[worst]), Duration(a.Times[faster[worst]])),
		fmt.Sprintf("Remove TUTTI_%s_ALGORITHM, or the --mca option that sets it, and let the tuner choose.", short(strings.ToUpper(a.Operation))),
	}
}

// slowStart finds a job that spent much of its time before MPI_Init returned.
func (d *Analysis) slowStart() *Finding {
	ready, arrived := map[int]float64{}, map[int]float64{}
	for _, rank := range d.Present {
		r := &d.Ranks[rank]
		ready[rank], arrived[rank] = float64(r.Startup), float64(r.Startup)
		for _, c := range r.Calls {
			if s := d.Sites[c.Site]; isSetup(s) && !strings.HasSuffix(callName(s), "finalize") {
				arrived[rank] = max(0, arrived[rank]-float64(c.Time))
			}
		}
	}
	slowest, last := largest(ready), largest(arrived)
	start := ready[slowest]
	share := min(1, Ratio(start, float64(d.Elapsed)))
	if start < longStart || share < minShare {
		return nil
	}
	f := &Finding{Kind: SlowStart, Share: share, Problem: fmt.Sprintf("Start-up took %s, %s of the job.", Duration(start), Percent(share))}
	on := func(rank int) string { return Cause(rank) + " on " + short(d.Hosts[d.Ranks[rank].Host].Name) }
	usual := d.median(func(rank int) float64 { return arrived[rank] })
	switch {
	case arrived[last] < start/2:
		f.Evidence = fmt.Sprintf("Every rank had reached MPI_Init after %s, but %s spent %s in it.", Duration(arrived[last]), on(slowest), Duration(start-arrived[slowest]))
		f.Advice = "See whether that host is overloaded, and whether --transports sm,tcp starts faster."
	case usual < arrived[last]/2:
		f.Evidence = fmt.Sprintf("%s reached MPI_Init after %s, and the median rank after %s.", capital(on(last)), Duration(arrived[last]), Duration(usual))
		f.Advice = "Look at what it does before MPI_Init, and at that host's login and file system."
	default:
		f.Evidence = fmt.Sprintf("The median rank reached MPI_Init only after %s.", Duration(usual))
		f.Advice = "Look at what comes before it: login scripts, libraries on a shared file system, the program's own set-up."
	}
	return f
}

// localTCP finds ranks of one host that exchanged messages over TCP.
func (d *Analysis) localTCP() *Finding {
	var messages, bytes, loss float64
	byHost := map[int]float64{}
	for _, rank := range d.Present {
		r := &d.Ranks[rank]
		for _, t := range r.Sent {
			if t.Over == "tcp" && t.To != rank && d.Ranks[t.To].Host == r.Host {
				cost := tcpMessage*float64(t.Messages) + tcpByte*float64(t.Bytes)
				messages += float64(t.Messages)
				bytes += float64(t.Bytes)
				loss += 2 * cost // both ends pay
				byHost[r.Host] += cost
			}
		}
	}
	inCalls := min(1, d.Share(d.Total.Transfer+d.Total.Wait))
	share := min(inCalls, d.Share(loss))
	if !d.matters(share) {
		return nil
	}
	return &Finding{
		LocalTCP, share,
		fmt.Sprintf("Ranks on the same host, as on %s, used TCP where shared memory could be.", short(d.Hosts[largest(byHost)].Name)),
		fmt.Sprintf("%s messages (%s) went that way, and calls took %s of the run.", Count(messages), Bytes(bytes), Percent(inCalls)),
		"Remove --transports, TUTTI_TRANSPORTS or --mca btl, or add sm to the list.",
	}
}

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
		fmt.Sprintf("The threads of %s were bound to too few cores.", Ranks(ranks)),
		fmt.Sprintf("%s kept %.1f threads busy on %s, so they queued for %s of their time, while %s had %s and some were idle.",
			capital(Cause(worst)), r.BusyThreads, Plural(r.CPUs, "CPU"), Percent(min(1, r.Stalled/r.BusyThreads)), short(host.Name), Plural(host.CPUs, "CPU")),
		fmt.Sprintf("Use --bind-to none, or give each rank more with --map-by core:pe=%.0f.", min(math.Ceil(r.BusyThreads-0.25), float64(host.CPUs))),
	}
}

// oversubscribed finds hosts with more busy threads than CPUs. It counts only the job's own threads.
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
	advice := fmt.Sprintf("Run at most %s there, or add hosts.", Plural(host.CPUs, "rank"))
	if l.ranks <= host.CPUs {
		advice = fmt.Sprintf("Start at most %s in each rank, as with OMP_NUM_THREADS=%d, or run fewer ranks there.", Plural(host.CPUs/l.ranks, "thread"), host.CPUs/l.ranks)
	}
	return &Finding{
		Oversubscribed, loss[worst],
		fmt.Sprintf("There were more busy threads than cores on %s.", d.hostsWith(loss)),
		fmt.Sprintf("Its %s kept %.1f threads busy on %s, so they queued for %s of their time.",
			Plural(l.ranks, "rank"), l.busy, Plural(host.CPUs, "CPU"), Percent(min(1, l.stalled/l.busy))),
		advice,
	}
}
