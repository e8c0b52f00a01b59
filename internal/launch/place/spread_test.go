package place

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/machine"
)

// server has two packages. It gives the cores in each package, NUMA node and L3 cache. Core i has CPU i, and a second
// hardware thread whose number follows all first threads'.
type server struct{ inPackage, inNUMA, inL3 int }

// Open serves a CPU's folder of sysfs, which is much faster than one map of them all.
func (s server) Open(name string) (fs.File, error) {
	var cpu int
	if _, err := fmt.Sscanf(name, "sys/devices/system/cpu/cpu%d", &cpu); err != nil {
		return nil, fs.ErrNotExist
	}
	cores := 2 * s.inPackage
	sharing := func(n int) *fstest.MapFile {
		first := cpu % cores / n * n
		return &fstest.MapFile{Data: fmt.Appendf(nil, "%d-%d,%d-%d", first, first+n-1, cores+first, cores+first+n-1)}
	}
	dir := fmt.Sprintf("sys/devices/system/cpu/cpu%d/", cpu)
	return fstest.MapFS{
		dir + "topology/thread_siblings_list": sharing(1),
		dir + "topology/core_siblings_list":   sharing(s.inPackage),
		dir + "node0/cpulist":                 sharing(s.inNUMA),
		dir + "cache/index3/level":            {Data: []byte("3")},
		dir + "cache/index3/shared_cpu_list":  sharing(s.inL3),
	}.Open(name)
}

func (s server) starts(t *testing.T, allowed, flags string, ranks int) (starts []int) {
	t.Helper()
	job, err := cli.Parse(strings.Fields(flags+" app"), nil)
	if err != nil {
		t.Fatal(err)
	}
	m := Machine{settings: &job.Settings, topology: machine.Topology{Root: s, CPUs: machine.ParseList(allowed)}}
	m.bindings, _, _ = allBindings(m.topology, m.settings)
	placed := make([]Rank, ranks)
	for i := range placed {
		placed[i].Env = []string{"OMP_NUM_THREADS=1"}
	}
	if err := m.Place(placed, false); err != nil {
		t.Fatal(err)
	}
	for _, r := range placed {
		starts = append(starts, r.Start)
	}
	return starts
}

func TestRanksSpreadEvenly(t *testing.T) {
	for _, s := range []server{{64, 64, 8}, {64, 16, 8}, {192, 192, 16}, {192, 48, 16}, {48, 12, 48}} {
		cores := 2 * s.inPackage
		for _, ranks := range []int{3, 4, 16, 17, cores / 2, cores - 1, cores, cores + 6, 2 * cores, 2*cores + 4} {
			starts := s.starts(t, fmt.Sprint("0-", 2*cores-1), "", ranks)
			for _, size := range []int{s.inPackage, s.inNUMA, s.inL3, 1} {
				load := make([]int, cores/size)
				for _, cpu := range starts {
					load[cpu%cores/size]++
				}
				if slices.Max(load)-slices.Min(load) > 1 {
					t.Errorf("%v, %d ranks: the groups of %d cores have %v", s, ranks, size, load)
				}
			}
			// So no two share a CPU, and neighbours are together.
			if first := starts[:min(ranks, 2*cores)]; !slices.IsSorted(first) || len(slices.Compact(slices.Clone(first))) != len(first) {
				t.Errorf("%v: %d ranks start on %v", s, ranks, starts)
			}
		}
	}
}

func TestWhenRanksSpread(t *testing.T) {
	for _, c := range []struct {
		allowed, flags string
		want           []int
	}{
		{"0-255", "", []int{0, 1}},
		{"0-255", "", []int{0, 32, 64, 96}},
		{"0-255", "--map-by node", []int{0, 32, 64, 96}},
		{"0-255", "--map-by ppr:4:node", []int{0, 32, 64, 96}},
		{"0-255", "--cpu-set 0-7,64-71", []int{0, 1, 64, 65}},
		{"0-5,64-65", "", []int{0, 1, 2, 64}},
		{"0-255", "--map-by core", []int{0, 1, 2, 3}},
		{"0-255", "--bind-to core", []int{0, 1, 2, 3}},
		{"0-255", "--map-by slot:pe=2", []int{0, 2, 4, 6}},
		{"0-255", "--map-by package", []int{0, 64, 1, 65}},
	} {
		if got := (server{64, 64, 8}).starts(t, c.allowed, c.flags, len(c.want)); !slices.Equal(got, c.want) {
			t.Errorf("%q on CPUs %s: ranks start on %v, want %v", c.flags, c.allowed, got, c.want)
		}
	}
}
