package place

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// An OpenMP runtime takes its process to be alone on the CPUs that it may use: it starts a thread for
// each, binds them from the first CPU on if it is asked to bind, and spins while it waits.

// threadBinding is what a rank's environment asks of its OpenMP runtime.
type threadBinding struct {
	binds          bool
	variable, list string // the variable that lists CPUs by number, if any does, and its value
}

func threadBindingOf(getenv func(string) string) threadBinding {
	for word := range strings.SplitSeq(strings.ToLower(getenv("KMP_AFFINITY")), ",") {
		if slices.Contains([]string{"compact", "scatter", "balanced", "logical", "physical"}, strings.TrimSpace(word)) {
			return threadBinding{binds: true}
		}
	}
	policy := strings.ToLower(strings.TrimSpace(getenv("OMP_PROC_BIND")))
	if policy == "false" {
		return threadBinding{}
	}
	for _, variable := range []string{placesVariable, affinityVariable} { // libgomp takes the first that is set
		if list := getenv(variable); parsePlaces(variable, list) != nil {
			return threadBinding{true, variable, list}
		} else if list != "" {
			return threadBinding{binds: true}
		}
	}
	return threadBinding{binds: policy != ""}
}

// divideCPUs divides CPUs among the ranks whose OpenMP runtimes would all bind threads to the same ones.
func divideCPUs(t machine.Topology, ranks []Rank) {
	type key struct {
		threadBinding
		bound string
	}
	groups := map[key][]*Rank{}
	for i := range ranks {
		if b := threadBindingOf(environ.Getenv(ranks[i].Env)); b.binds {
			k := key{b, machine.List(ranks[i].CPUs)}
			groups[k] = append(groups[k], &ranks[i])
		}
	}
	for k, group := range groups {
		within := t
		if group[0].CPUs != nil {
			within.CPUs = slices.Sorted(slices.Values(group[0].CPUs))
		}
		switch {
		case len(group) == 1:
		case k.variable == "":
			divideCores(within, group)
		default:
			dividePlaces(within.CPUs, k.threadBinding, group)
		}
	}
}

// divideCores binds each rank to neighbouring cores, or to hardware threads if the cores are too few.
func divideCores(t machine.Topology, group []*Rank) {
	units := logicalParts(t, settings.Core)
	if len(group) > len(units) {
		units = slices.Collect(slices.Chunk(slices.Concat(units...), 1))
	}
	// The shares follow the order that --map-by has given the ranks.
	slices.SortStableFunc(group, func(a, b *Rank) int { return cmp.Compare(partOf(units, a.Start), partOf(units, b.Start)) })
	for i, rank := range group {
		rank.CPUs = slices.Concat(shareOf(units, i, len(group))...)
		rank.Start = rank.CPUs[0]
	}
}

// dividePlaces gives each rank a part of a list of places. It leaves a list without an allowed CPU for OpenMP to refuse.
func dividePlaces(allowed []int, b threadBinding, group []*Rank) {
	var places [][]int
	for _, place := range parsePlaces(b.variable, b.list) {
		place = slices.DeleteFunc(place, func(cpu int) bool { return !slices.Contains(allowed, cpu) })
		if len(place) > 0 {
			places = append(places, place)
		}
	}
	for i := 0; i < len(group) && places != nil; i++ {
		rank, own := group[i], shareOf(places, i, len(group))
		rank.Env = environ.Merge(rank.Env, []string{b.variable + "=" + formatPlaces(b.variable, own)})
		rank.CPUs = union(own)
		rank.Start = own[0][0]
	}
}

func partOf(parts [][]int, cpu int) int {
	return slices.IndexFunc(parts, func(part []int) bool { return slices.Contains(part, cpu) })
}

// shareOf returns the i'th of n nearly equal stretches of units. With too few, neighbours get the same unit.
func shareOf(units [][]int, i, n int) [][]int {
	first := i * len(units) / n
	return units[first:max((i+1)*len(units)/n, first+1)]
}

// sleepWhenIdle has a rank's idle threads sleep rather than spin, if they may share a CPU with other ranks'.
// A spinning thread keeps its CPU for a time slice from the thread that it waits for. The number of threads stays
// as it is, so a rank that computes alone has every CPU. Spawned ranks always share CPUs, with their parents.
func sleepWhenIdle(allowed []int, ranks []Rank, spawned bool) {
	cpusOf := func(rank *Rank) []int {
		if rank.CPUs == nil {
			return allowed
		}
		return rank.CPUs
	}
	threads, load := make([]int, len(ranks)), map[int]float64{}
	for i := range ranks {
		cpus := cpusOf(&ranks[i])
		threads[i] = threadCount(environ.Getenv(ranks[i].Env), len(cpus))
		for _, cpu := range cpus {
			load[cpu] += float64(threads[i]) / float64(len(cpus))
		}
	}
	const rounding = 1e-6
	oversubscribed := func(cpu int) bool { return spawned || len(ranks) > 1 && load[cpu] > 1+rounding }
	for i := range ranks {
		rank, getenv := &ranks[i], environ.Getenv(ranks[i].Env)
		if threads[i] == 1 || !slices.ContainsFunc(cpusOf(rank), oversubscribed) {
			continue
		}
		if cmp.Or(getenv("OMP_WAIT_POLICY"), getenv("GOMP_SPINCOUNT"), getenv("KMP_LIBRARY")) == "" { // KMP_BLOCKTIME overrides it anyway
			rank.ExtraEnv = append(rank.ExtraEnv, "OMP_WAIT_POLICY=passive")
		}
		if getenv("OPENBLAS_THREAD_TIMEOUT") == "" && !strings.EqualFold(getenv("OMP_WAIT_POLICY"), "active") {
			rank.ExtraEnv = append(rank.ExtraEnv, "OPENBLAS_THREAD_TIMEOUT=4") // the minimum: it spins for 2 to that power cycles
		}
	}
}

// threadCount returns how many threads a rank with that many CPUs runs at once, if it has parallel loops.
func threadCount(getenv func(string) string, cpus int) int {
	threads := 1
	for level := range strings.SplitSeq(getenv("OMP_NUM_THREADS"), ",") { // of nested regions
		n, err := strconv.ParseUint(strings.TrimSpace(level), 10, 16)
		if err != nil || n == 0 {
			return cpus
		}
		threads = min(threads*int(n), 1<<16)
	}
	return threads
}
