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
		{cpuset, "--map-by socket --bind-to core", "3: 1/1 4/4-5 6/6-7 5/4-5 7/6-7"},
		{cpuset, "--map-by socket:pe=2", "1: 4/4-7"},
	} {
		job, err := cli.Parse(strings.Fields(c.flags+" app"), nil)
		if err != nil {
			t.Fatal(err)
		}
		all, full, err := bindings(c.on, job.Settings.BindTo, job.Settings.MapBy)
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
