package report_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tutti-mpi/tutti/internal/profile"
	"github.com/tutti-mpi/tutti/internal/report"
	"github.com/tutti-mpi/tutti/internal/report/reporttest"
)

type change func(*profile.Profile)

// expect changes a quiet job of 4 ranks. It wants exactly one finding, of that kind and
// with those words, or none if kind is empty.
func expect(t *testing.T, name string, kind report.Kind, words string, changes ...change) {
	t.Run(name, func(t *testing.T) {
		got := findingsOf(changes)
		if kind == "" && len(got) > 0 || kind != "" && (len(got) != 1 || got[0].Kind != kind || !strings.Contains(got[0].String(), words)) {
			t.Errorf("got %q, want %q with %q", got, kind, words)
		}
	})
}

// lacks wants some finding, but none of that kind.
func lacks(t *testing.T, name string, kind report.Kind, changes ...change) {
	if got := findingsOf(changes); len(got) == 0 || slices.ContainsFunc(got, func(f report.Finding) bool { return f.Kind == kind }) {
		t.Errorf("%s: got %q, want some but no %q", name, got, kind)
	}
}

func findingsOf(changes []change) []report.Finding {
	p := reporttest.Quiet(4)
	for _, c := range changes {
		c(p)
	}
	return report.New(p).Findings()
}

func healthy(t *testing.T, name string, changes ...change) { expect(t, name, "", "", changes...) }

func wait(site int, pattern profile.Pattern, cause int, seconds float64, ranks ...int) change {
	return func(p *profile.Profile) {
		for _, rank := range ranks {
			reporttest.Wait(p, rank, site, pattern, cause, seconds)
		}
	}
}

func each(do func(*profile.Rank), ranks ...int) change {
	return func(p *profile.Profile) {
		for rank := range p.Ranks {
			if len(ranks) == 0 || slices.Contains(ranks, rank) {
				do(&p.Ranks[rank])
			}
		}
	}
}

func threads(cpus int, busy, stalled float64, ranks ...int) change {
	return each(func(r *profile.Rank) { r.CPUs, r.BusyThreads, r.Stalled = cpus, busy, stalled }, ranks...)
}

func calls(c profile.Calls, ranks ...int) change {
	return each(func(r *profile.Rank) { r.Calls = append(r.Calls, c) }, ranks...)
}

func cpus(n int) change { return func(p *profile.Profile) { p.Hosts[0].CPUs = n } }

// shortened makes the job a hundred times shorter.
var shortened = each(func(r *profile.Rank) {
	r.Run /= 100
	for i := range r.Calls {
		r.Calls[i].Time /= 100
		for j := range r.Calls[i].Waits {
			r.Calls[i].Waits[j].Time /= 100
		}
	}
})

func TestUnbalanced(t *testing.T) {
	late := func(seconds float64) change {
		return wait(reporttest.Allreduce, profile.WaitAtNxN, 2, seconds, 0, 1, 3)
	}
	expect(t, "one rank", report.Unbalanced, "36% of the run was spent waiting in MPI_Allreduce at solver.c:88. Rank 2 arrived last in 97% of the calls: "+
		"it computes 1.9 times as long as the median rank. Balance its work; a barrier will not help.", late(4.8))
	for _, call := range []string{"MPI_Test", "MPI_Request_get_status_any", "MPI_Win_test", "mpi.Request.Test"} {
		expect(t, "a loop of "+call, report.Unbalanced, "Rank 2 arrived last: it computes", late(4.8), func(p *profile.Profile) {
			p.Sites[reporttest.Allreduce].Call = call
		})
	}
	healthy(t, "small share", late(1))
	healthy(t, "short run", late(4.8), shortened)
	if got := findingsOf([]change{late(4.8), threads(4, 1, 0.48, 2)}); len(got) != 1 || got[0].Kind != report.SharedCPUs {
		t.Errorf("late for want of a CPU: %q", got)
	}
	lacks(t, "late to start", report.Unbalanced, late(4.8), each(func(r *profile.Rank) { r.Run = 52e8 }, 2))
	lacks(t, "late from a long transfer", report.Unbalanced, late(4.8), calls(profile.Calls{Site: reporttest.Send, Count: 1, Bytes: 1 << 34, Time: 48e8}, 2))
	expect(t, "waits in MPI_Finalize", report.Unbalanced, "in MPI_Finalize at main.c:40. Rank 2 computed for 10.0 s, and ranks 0-1, 3 for 5.19 s",
		wait(reporttest.Finalize, profile.WaitAtBarrier, 2, 4.8, 0, 1, 3))
	lacks(t, "ping-pong", report.Unbalanced, wait(reporttest.Recv, profile.LateSender, 1, 5, 0, 2), wait(reporttest.Recv, profile.LateSender, 0, 5, 1, 3))
	expect(t, "an idle master", report.Unbalanced, "only hands it out", wait(reporttest.Recv, profile.LateSender, -1, 9.9, 0))

	expect(t, "passed along a chain", report.Unbalanced, "The delay starts at rank 3: it computes 2.0 times",
		wait(reporttest.Recv, profile.LateSender, 1, 5, 0), wait(reporttest.Recv, profile.LateSender, 2, 5, 1), wait(reporttest.Recv, profile.LateSender, 3, 5, 2))
	expect(t, "last because it waited", report.Unbalanced, "above all in MPI_Allreduce at solver.c:88. The delay starts at rank 3",
		wait(reporttest.Allreduce, profile.WaitAtNxN, 2, 5, 0, 1), wait(reporttest.Recv, profile.LateSender, 3, 5, 2))
	expect(t, "two ranks", report.Unbalanced, "Ranks 2-3 arrived last in 97% of the calls: rank 2 computes",
		wait(reporttest.Allreduce, profile.WaitAtNxN, 2, 5, 0), wait(reporttest.Allreduce, profile.WaitAtNxN, 3, 5, 1))
	expect(t, "causes not kept", report.Unbalanced, "The delay starts at rank 2", wait(reporttest.Allreduce, profile.WaitAtNxN, -1, 5, 0, 1, 3))
	expect(t, "the others idle", report.Unbalanced, "Rank 0 came late in 97% of the calls: it computes for 10.0 s, and the median rank for",
		wait(reporttest.Recv, profile.LateSender, 0, 9.9, 1, 2, 3))
	expect(t, "a lost rank", report.Unbalanced, "Rank 2 arrived last", late(4.8), each(func(r *profile.Rank) { *r = profile.Rank{} }, 0))
}

func TestOtherWaiting(t *testing.T) {
	all := func(site int, pattern profile.Pattern, seconds float64) change {
		return func(p *profile.Profile) {
			for rank := range p.Ranks {
				reporttest.Wait(p, rank, site, pattern, (rank+3)%4, seconds)
			}
		}
	}
	expect(t, "a slow rank in turn", report.MovingImbalance, "40% of the run was spent waiting in MPI_Allreduce at solver.c:88. The slowest rank changes",
		all(reporttest.Allreduce, profile.WaitAtNxN, 4))
	healthy(t, "jitter", all(reporttest.Allreduce, profile.WaitAtNxN, 0.8))
	expect(t, "a pipeline", report.TakingTurns, "on average 1.0 of 4 computed at once", all(reporttest.Recv, profile.LateSender, 7.5))
	healthy(t, "a full pipeline", all(reporttest.Recv, profile.LateSender, 0.5))
	expect(t, "a slow network", report.Latency, "No rank was computing for at least 81% of the run", all(reporttest.Recv, profile.LateSender, 9.5))
	healthy(t, "short run", all(reporttest.Recv, profile.LateSender, 9.5), shortened)
	expect(t, "most ranks slow", report.Unbalanced, "Ranks 1-3 computed for 10.0 s, and rank 0 for 3.99 s", wait(reporttest.Allreduce, profile.WaitAtNxN, 1, 6, 0))
}

func TestMuchWaitingHasAFinding(t *testing.T) {
	patterns := []profile.Pattern{profile.LateSender, profile.WaitAtNxN, profile.RunningAhead, profile.LateNeighbor, "of a later version"}
	rapid.Check(t, func(t *rapid.T) {
		p := reporttest.Quiet(rapid.IntRange(1, 6).Draw(t, "ranks"))
		for rank := range p.Ranks {
			cause := rapid.IntRange(-1, len(p.Ranks)-1).Draw(t, "cause")
			reporttest.Wait(p, rank, reporttest.Recv, rapid.SampledFrom(patterns).Draw(t, "pattern"), cause, rapid.Float64Range(0, 9.9).Draw(t, "wait"))
			p.Ranks[rank].Stalled = rapid.Float64Range(0, 1).Draw(t, "queued")
		}
		if d := report.New(p); d.Share(d.Total.Wait) > 0.101 && len(d.Findings()) == 0 {
			t.Error(d.Shares())
		}
	})
}

func TestSharedCPUs(t *testing.T) {
	host := func(quota int, others ...profile.Program) change {
		return func(p *profile.Profile) { p.Hosts[0].Quota, p.Hosts[0].Others = quota, others }
	}
	yes := profile.Program{Name: "yes", Processes: 4, CPUs: 2}
	expect(t, "other processes", report.SharedCPUs, "for 50% of the run on node00. Other processes used 2.0 of its 4 CPUs: yes (4).", threads(4, 1, 0.5), host(0, yes))
	expect(t, "those, and a wide quota", report.SharedCPUs, "yes (4)", threads(4, 1, 0.5), host(4, yes))
	healthy(t, "other processes on spare CPUs", cpus(8), threads(8, 1, 0.02), host(0, yes))
	expect(t, "a quota", report.SharedCPUs, "a quota of at most 2 CPUs", threads(4, 1, 0.5), host(2))
	healthy(t, "a wide quota", threads(4, 1, 0), host(4))
	expect(t, "no cause recorded", report.SharedCPUs, "Look there for other processes", threads(4, 1, 0.7))

	ninefold := wait(reporttest.Allreduce, profile.WaitAtNxN, 2, 8.88, 0, 1, 3)
	got := findingsOf([]change{ninefold, threads(4, 1, 0.9), host(0, yes)})
	if len(got) != 2 || got[0].Kind != report.SharedCPUs || !strings.Contains(got[1].Evidence, "Rank 2 arrived last in 97% of the calls: it computes 9.0 times") {
		t.Errorf("an imbalance beside other processes: %q", got)
	}
}

func TestPathSummary(t *testing.T) {
	for want, c := range map[string]change{
		"80% of the critical path is the work of rank 2 between MPI_Recv at halo.c:35 and MPI_Allreduce at solver.c:88. " +
			"Balancing it would gain about 3.00 s, 30% of the run.": func(*profile.Profile) {},
		"but only if no rank queued for a CPU.": threads(4, 1, 0.5),
		// The other ranks work as long, between other calls.
		"Balancing would gain little.": each(func(r *profile.Rank) { r.Calls = r.Calls[:2] }),
	} {
		p := reporttest.Solver(4)
		c(p)
		if got := report.New(p).PathSummary(); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRunningAhead(t *testing.T) {
	held := func(seconds float64) change {
		return wait(reporttest.Reduce, profile.RunningAhead, 0, seconds, 1, 2, 3)
	}
	expect(t, "a slow root", report.RunningAhead, "60% of the run was spent held back in MPI_Reduce at statistics. Ranks 1-3 ran as far ahead of rank 0 as Tutti allows. "+
		"Rank 0 computes for 10.0 s, and rank 1 for 1.99 s. Take work off rank 0", held(8))
	healthy(t, "small share", held(1))
	healthy(t, "short run", held(8), shortened)
	lacks(t, "a root short of a CPU", report.RunningAhead, held(5), threads(4, 1, 0.5, 0))
}

func TestTinyCalls(t *testing.T) {
	loop := func(site int, count, size, repeats int64, ranks ...int) change {
		return calls(profile.Calls{Site: site, Count: count, Bytes: count * size, Repeats: repeats, Time: 5 * reporttest.Second}, ranks...)
	}
	expect(t, "collectives", report.TinyCalls, "Its 4,000,000 calls carried 8 B each, and 99% came straight after another on the same communicator", loop(reporttest.Allreduce, 1e6, 8, 99e4))
	expect(t, "messages", report.TinyCalls, "MPI_Send at halo.c:31", loop(reporttest.Send, 1e6, 8, 99e4, 0, 2), loop(reporttest.Recv, 1e6, 8, 99e4, 1, 3))
	expect(t, "in Go", report.TinyCalls, "mpi.ReduceScatter", loop(reporttest.Reduce, 1e6, 8, 99e4), func(p *profile.Profile) { p.Sites[reporttest.Reduce].Call = "mpi.ReduceScatter" })
	healthy(t, "work between", loop(reporttest.Allreduce, 1e6, 8, 1e3))
	healthy(t, "work between on one rank", loop(reporttest.Allreduce, 1e6, 8, 99e4, 1, 2, 3), loop(reporttest.Allreduce, 1e6, 8, 0, 0))
	healthy(t, "large", loop(reporttest.Allreduce, 1e6, 4096, 99e4))
	healthy(t, "few", loop(reporttest.Allreduce, 100, 8, 99))
	healthy(t, "short run", loop(reporttest.Allreduce, 1e6, 8, 99e4), shortened)
	healthy(t, "receives alone", loop(reporttest.Recv, 1e6, 8, 99e4))
	lacks(t, "the time is waiting", report.TinyCalls, calls(profile.Calls{
		Site: reporttest.Allreduce, Count: 2000, Bytes: 16000, Repeats: 1999, Time: 5e9, Waits: []profile.Wait{{Pattern: profile.WaitAtNxN, Cause: -1, Count: 1, Time: 499e7}},
	}))
}

func TestThreads(t *testing.T) {
	expect(t, "tightly bound", report.TightBinding, "Rank 0 kept 4.0 threads busy on 1 CPU, so they queued for 75% of their time, while node00 had 16 CPUs", cpus(16), threads(1, 4, 3, 0))
	expect(t, "tightly bound while the others sleep", report.TightBinding, "pe=4", threads(1, 0, 0), threads(1, 8, 7, 0))
	healthy(t, "unbound", cpus(16), threads(16, 4, 0))
	healthy(t, "bound to enough", cpus(32), threads(4, 4, 0.1))
	lacks(t, "bound, with one thread, beside other programs", report.TightBinding, cpus(16), threads(1, 1, 0.6))
	healthy(t, "tightly bound briefly", cpus(16), threads(1, 4, 3, 0), shortened)

	expect(t, "too many threads", report.Oversubscribed, "OMP_NUM_THREADS=2", cpus(8), threads(8, 8, 6))
	expect(t, "bound, and no CPU idle", report.Oversubscribed, "16.0 threads busy on 4 CPUs", threads(1, 4, 3))
	expect(t, "too many ranks", report.Oversubscribed, "Run at most 2 ranks", cpus(2), threads(2, 1, 0.5))
	healthy(t, "many ranks that sleep", cpus(2), threads(2, 0.3, 0.1))
	healthy(t, "oversubscribed briefly", cpus(2), threads(2, 1, 0.5), shortened)
}

func TestForcedAlgorithm(t *testing.T) {
	algorithm := func(forced bool, count int64, times map[string]int64) change {
		return func(p *profile.Profile) {
			p.Algorithms = []profile.Algorithm{{Operation: "alltoall", Bytes: 256, Ranks: 4, Count: count, Name: "bruck", Forced: forced, Times: times}}
		}
	}
	slow := map[string]int64{"bruck": 4e6, "direct": 1e6, "pairwise": 2e6}
	expect(t, "slower", report.ForcedAlgorithm, "30% of the run was lost to a forced algorithm. In 1,000 calls of alltoall of 256 B on 4 ranks, "+
		"bruck took 4.00 ms a call where direct took 1.00 ms. Remove TUTTI_ALLTOALL_ALGORITHM", algorithm(true, 1000, slow))
	healthy(t, "not forced", algorithm(false, 1000, slow))
	healthy(t, "seldom called", algorithm(true, 100, slow))
	healthy(t, "the fastest", algorithm(true, 1000, map[string]int64{"bruck": 4e6, "direct": 8e6}))
	healthy(t, "nearly the fastest", algorithm(true, 2400, map[string]int64{"bruck": 4e6, "direct": 35e5}))
	healthy(t, "not timed", algorithm(true, 1000, map[string]int64{"direct": 1e6}))
}

func TestSlowStart(t *testing.T) {
	start := func(ready, inInit int64, ranks ...int) change {
		return each(func(r *profile.Rank) { r.Startup, r.Calls[0].Time = ready, inInit }, ranks...)
	}
	expect(t, "one rank", report.SlowStart, "Rank 3 on node00 reached MPI_Init after 4.00 s", start(4e9, 39e8), start(4e9, 1e6, 3))
	expect(t, "all ranks", report.SlowStart, "The median rank reached MPI_Init only after 4.00 s", start(4e9, 1e6))
	expect(t, "MPI_Init itself", report.SlowStart, "spent 3.90 s in it", start(4e9, 39e8))
	healthy(t, "a second", start(1e9, 1e6), func(p *profile.Profile) { p.Elapsed = 11e8 })
	healthy(t, "a long job", start(4e9, 1e6), func(p *profile.Profile) { p.Elapsed = 3600e9 })
}

func TestLocalTCP(t *testing.T) {
	sent := func(over string, messages int64) change {
		return each(func(r *profile.Rank) {
			r.Sent = []profile.Traffic{{To: 3, Over: over, Messages: messages, Bytes: 1024 * messages}}
		}, 0, 1)
	}
	busy := calls(profile.Calls{Site: reporttest.Send, Count: 1e6, Bytes: 1 << 30, Time: 5e9})
	expect(t, "on one host", report.LocalTCP, "2,000,000 messages (1.91 GiB) went that way, and calls took 50% of the run", busy, sent("tcp", 1e6))
	healthy(t, "shared memory", busy, sent("sm", 1e6))
	healthy(t, "few messages", busy, sent("tcp", 100))
	healthy(t, "between hosts", busy, sent("tcp", 1e6), func(p *profile.Profile) { p.Hosts, p.Ranks[3].Host = append(p.Hosts, p.Hosts[0]), 1 })
}

func TestLargestFirst(t *testing.T) {
	got := report.New(reporttest.Troubled(1000)).Findings()
	if len(got) != 9 {
		t.Errorf("want every kind, got %q", got)
	}
	for i := 1; i < len(got); i++ {
		if got[i].Share > got[i-1].Share {
			t.Errorf("%q follows the smaller %q", got[i], got[i-1])
		}
	}
}
