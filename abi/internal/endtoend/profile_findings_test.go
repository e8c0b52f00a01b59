package endtoend

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal/profile"
	"github.com/tutti-mpi/tutti/internal/report"
)

// sampledCaller matches what a finding adds to a place if its stack has been sampled.
var sampledCaller = regexp.MustCompile(` from \S+:\d+`)

// withoutOtherLoad cuts each rank's run to what its collectives take at their measured times. Those
// are medians, so other processes stretch the run but not them, and would make any loss seem small.
func withoutOtherLoad(p *profile.Profile) {
	var time int64
	for _, a := range p.Algorithms {
		time += a.Count * a.Times[a.Name]
	}
	for rank := range p.Ranks {
		p.Ranks[rank].Run = min(p.Ranks[rank].Run, max(time, 1))
	}
}

func TestFindings(t *testing.T) {
	program, at, cpus := compile(t, "slow.c", "-g", "-O0"), placesIn(t, "slow.c"), runtime.NumCPU()
	for _, c := range []struct {
		kind          report.Kind
		hasLines      string
		slow, healthy string // mpirun's arguments, with + for the program
	}{
		{report.Unbalanced, "in MPI_Allreduce at @unbalanced. Rank 1 arrived last", "-n 3 + unbalanced 200", "-n 3 + unbalanced 100"},
		{report.RunningAhead, "in MPI_Reduce at @ahead. Rank 1 ran as far ahead of rank 0", "-n 2 + ahead 1", "-n 2 + ahead 2"},
		{report.TinyCalls, "in MPI_Allreduce at @tiny.", "-n 2 + tiny 1", "-n 2 + tiny 1024"},
		{report.TightBinding, "threads of rank 0 were bound to too few cores", "-n 1 --bind-to hwthread + threads 2", "-n 1 + threads 2"},
		{report.Oversubscribed, "more busy threads than cores", fmt.Sprint("-n 1 + threads ", 3*cpus), fmt.Sprint("-n 1 + threads ", cpus)},
		{report.ForcedAlgorithm, "TUTTI_BCAST_ALGORITHM", "-n 6 --mca bcast_algorithm scatter-ring + broadcasts 8", "-n 6 --mca bcast_algorithm shared + broadcasts 8"},
		{report.SlowStart, "Rank 1 on", "-n 3 + start 1", "-n 3 + start 0"},
		{report.LocalTCP, "used TCP where shared memory could be", "-n 2 --mca btl self,tcp + broadcasts 8192", "-n 2 + broadcasts 8192"},
	} {
		t.Run(string(c.kind), func(t *testing.T) {
			if c.kind == report.TightBinding && cpus < 2 {
				missing(t, "threads cannot be confined to fewer CPUs on a machine with one CPU")
			}
			run := func(args string) (all []report.Finding, found int, r result) {
				words := strings.Fields(args)
				words[slices.Index(words, "+")] = program
				p, r := profiled(t, words...)
				if c.kind == report.ForcedAlgorithm {
					withoutOtherLoad(p)
				}
				all = report.New(p).Findings()
				return all, slices.IndexFunc(all, func(f report.Finding) bool { return f.Kind == c.kind }), r
			}
			if all, i, r := run(c.slow); r.status != 0 || i < 0 || !strings.Contains(sampledCaller.ReplaceAllString(all[i].String(), ""), at(c.hasLines)) {
				t.Errorf("want %q: %v", at(c.hasLines), r)
			}
			if _, i, r := run(c.healthy); r.status != 0 || i >= 0 {
				t.Errorf("the healthy run: %v", r)
			}
		})
	}
}
