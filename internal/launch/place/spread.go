package place

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// spreads reports whether a host's ranks are spread over it. They are unless the user has said where they go.
// Two ranks stay side by side: they cannot use up a package's memory bandwidth, and their messages are fastest there.
func spreads(v *settings.Values, ranks int) bool {
	return ranks > 2 && v.BindTo == settings.Binding{} && v.MapBy.By == settings.None && v.MapBy.PE == 0 && !v.MapBy.Ordered
}

// spreadStarts returns the CPU on which each rank starts. Packages, NUMA nodes and L3 caches get ranks in proportion
// to their cores, so that the job has the memory bandwidth and cache of all. Neighbouring ranks stay together.
func spreadStarts(t machine.Topology, ranks int) (starts []int) {
	domains := [][]int{t.CPUs}
	for _, level := range []settings.Level{settings.Package, settings.NUMA, settings.L3Cache} {
		var smaller [][]int
		for _, cpus := range domains {
			smaller = append(smaller, machine.Topology{Root: t.Root, CPUs: cpus}.Parts(level)...)
		}
		domains = smaller
	}
	// A round has one hardware thread of each core, by domain.
	var rounds [][][]int
	for i, cpus := range domains {
		for _, core := range (machine.Topology{Root: t.Root, CPUs: cpus}).Parts(settings.Core) {
			for thread, cpu := range core {
				if thread == len(rounds) {
					rounds = append(rounds, make([][]int, len(domains)))
				}
				rounds[thread][i] = append(rounds[thread][i], cpu)
			}
		}
	}
	for i := 0; len(starts) < ranks; i++ {
		starts = append(starts, takeInProportion(rounds[i%len(rounds)], ranks-len(starts))...)
	}
	return starts
}

// takeInProportion returns n CPUs, or all if there are fewer. They are the first of each list, since a processor with two
// kinds of core numbers the faster first.
func takeInProportion(lists [][]int, n int) (taken []int) {
	total, seen := len(slices.Concat(lists...)), 0
	n = min(n, total)
	for _, cpus := range lists {
		seen += len(cpus)
		due := (seen*n + total - 1) / total
		taken = append(taken, cpus[:due-len(taken)]...)
	}
	return taken
}
