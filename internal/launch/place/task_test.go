package place

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/machine"
)

func TestCPUsPerTask(t *testing.T) {
	for _, c := range []struct {
		cpus, flags, want string // each of two ranks as start/bound
	}{
		{"2", "", "0/ 4/"},
		{"2", "--bind-to core", "0/0-3 4/4-7"},
		{"3", "--bind-to hwthread", "0/0-2 3/3-5"},
		{"4", "--bind-to core", "0/0-3 4/4-7"}, // the cores are too few, so Slurm counts threads
		{"2", "--map-by slot:pe=1", "0/0-1 2/2-3"},
		{"2", "-bind-to user:5,1", "5/5 1/1"},
		{"8", "--bind-to socket", "0/0-3 4/4-7"},
	} {
		job, err := cli.Parse(strings.Fields(c.flags+" app"), nil)
		if err != nil {
			t.Fatal(err)
		}
		m := Machine{settings: &job.Settings, topology: twoPackages(0, 1, 2, 3, 4, 5, 6, 7)}
		m.bindings, _, _ = allBindings(m.topology, m.settings)
		env := []string{"SLURM_CPUS_PER_TASK=" + c.cpus}
		ranks := []Rank{{Env: env}, {Env: env}}
		err = m.Place(ranks, false)
		got := fmt.Sprintf("%d/%s %d/%s", ranks[0].Start, machine.List(ranks[0].CPUs), ranks[1].Start, machine.List(ranks[1].CPUs))
		if got != c.want || err != nil {
			t.Errorf("%s CPUs, %q: got %s, %v; want %s", c.cpus, c.flags, got, err, c.want)
		}
	}
}
