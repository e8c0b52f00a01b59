package place

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/machine"
)

// Two packages of two cores of two threads. Neighbouring numbers share a core.
func twoPackages(cpus ...int) machine.Topology {
	root := fstest.MapFS{}
	for cpu := range 8 {
		dir := fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/", cpu)
		root[dir+"thread_siblings_list"] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d-%d", cpu&^1, cpu|1)}
		root[dir+"core_siblings_list"] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d-%d", cpu&^3, cpu|3)}
	}
	return machine.Topology{Root: root, CPUs: cpus}
}

func TestBindings(t *testing.T) {
	whole, cpuset := twoPackages(0, 1, 2, 3, 4, 5, 6, 7), twoPackages(1, 4, 5, 6, 7)
	for _, c := range []struct {
		on          machine.Topology
		flags, want string // the ranks that fill the machine, then each binding as start/bound
	}{
		{whole, "", "4: 0/ 2/ 4/ 6/ 1/ 3/ 5/ 7/"},
		{whole, "--bind-to core", "4: 0/0-1 2/2-3 4/4-5 6/6-7 1/0-1 3/2-3 5/4-5 7/6-7"},
		{whole, "--bind-to hwthread", "4: 0/0 2/2 4/4 6/6 1/1 3/3 5/5 7/7"},
		{whole, "--map-by hwthread", "8: 0/ 1/ 2/ 3/ 4/ 5/ 6/ 7/"},
		{whole, "--map-by socket", "4: 0/ 4/ 2/ 6/ 1/ 5/ 3/ 7/"},
		{whole, "--bind-to socket", "4: 0/0-3 4/4-7 2/0-3 6/4-7 1/0-3 5/4-7 3/0-3 7/4-7"},
		{whole, "--map-by slot:pe=2", "2: 0/0-3 4/4-7"},
		{whole, "--map-by core:pe=3 --bind-to core", "1: 0/0-5"},
		{whole, "--map-by slot:pe=3 --bind-to hwthread", "2: 0/0-2 3/3-5"},
		{whole, "--map-by ppr:2:socket --bind-to core", "4: 0/0-1 2/2-3 4/4-5 6/6-7"},
		{whole, "--map-by ppr:3:node", "3: 0/ 2/ 4/"},
		{whole, "--map-by socket:pe=3", "invalid argument: --map-by asks for pe=3, but the allowed CPUs (0-7) have no 3 cores in one package"},
		{whole, "-npersocket 1", "2: 0/0-3 4/4-7"},
		{whole, "-npersocket 1 --bind-to none", "2: 0/ 4/"},
		{whole, "--use-hwthread-cpus --cpus-per-proc 4", "2: 0/0-3 4/4-7"},
		{whole, "--cpu-set 1,3", "2: 2/2-3,6-7 6/2-3,6-7 3/2-3,6-7 7/2-3,6-7"},
		{whole, "--cpu-set 3 --bind-to hwthread", "1: 6/6 7/7"},
		{whole, "--map-by PE-LIST=3,0:ordered", "2: 6/6-7 0/0-1"},
		{whole, "--cpu-set 4", "invalid argument: the CPU set names core 4, but CPUs 0-7 have only 4, counted from 0"},
		{whole, "-bind-to user:5,0+2,6-7", "4: 5/5 0/0,2 6/6-7"},
		{whole, "-bind-to core:2", "2: 0/0-3 4/4-7"},
		{whole, "-bind-to hwthread:3 -map-by socket", "2: 0/0-2 4/4-6"},
		{whole, "-bind-to core -map-by core:2", "2: 0/0-1 4/4-5"},
		{whole, "-bind-to socket:3", "invalid argument: --bind-to or --map-by counts 3 parts, more than the allowed CPUs (0-7) have"},
		{cpuset, "-bind-to rr", "3: 1/1 4/4 5/5 6/6 7/7"},
		{cpuset, "--map-by socket --bind-to core", "3: 1/1 4/4-5 6/6-7 5/4-5 7/6-7"},
		{cpuset, "--map-by socket:pe=2", "1: 4/4-7"},
	} {
		job, err := cli.Parse(strings.Fields(c.flags+" app"), nil)
		if err != nil {
			t.Fatal(err)
		}
		all, full, err := allBindings(c.on, &job.Settings)
		got := fmt.Sprintf("%d:", full)
		for _, s := range all {
			got += fmt.Sprintf(" %d/%s", s.Start, machine.List(s.CPUs))
		}
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%q on %v:\n got %s\nwant %s", c.flags, c.on.CPUs, got, c.want)
		}
	}
}

func TestPlace(t *testing.T) {
	for line, want := range map[string]string{ // the flags, then after | what a rank file gives each of 4 ranks
		"--bind-to core --map-by socket --rank-by fill|   ":          "0-1 2-3 4-5 6-7",
		"--bind-to core --map-by socket --rank-by core|   ":          "0-1 2-3 4-5 6-7",
		"--bind-to core --map-by ppr:2:socket --rank-by span|   ":    "0-1 4-5 2-3 6-7",
		"--bind-to core --map-by ppr:2:socket --rank-by package|   ": "0-1 4-5 2-3 6-7",
		"-bind-to user:3,1|   ":                                      "3 1  ",
		"|1:1 0,3 1:* 0:0;1:0":                                       "6-7 0-1,6-7 4-7 0-1,4-5",
		"--use-hwthread-cpus|1:1 0,3  *":                             "5 0,3  0-7",
	} {
		flags, cores, _ := strings.Cut(line, "|")
		job, err := cli.Parse(strings.Fields(flags+" app"), nil)
		if err != nil {
			t.Fatal(err)
		}
		m := Machine{settings: &job.Settings, topology: twoPackages(0, 1, 2, 3, 4, 5, 6, 7)}
		m.bindings, _, _ = allBindings(m.topology, m.settings)
		var ranks []Rank
		for list := range strings.SplitSeq(cores, " ") {
			ranks = append(ranks, Rank{Cores: list})
		}
		err = m.Place(ranks, false)
		var got []string
		for _, r := range ranks {
			got = append(got, machine.List(r.CPUs))
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v; want %q", line, got, err, want)
		}
	}
}
