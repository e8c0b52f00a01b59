package place

import (
	"fmt"
	"os"
	"strconv"

	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Machine is the CPUs that this host has for a job's ranks.
type Machine struct {
	settings *settings.Values
	topology machine.Topology // of the allowed CPUs
	bindings []Binding        // in the order that ranks take them
	capacity int              // how many ranks fill the CPUs
}

// Rank is what placement decides for one rank.
type Rank struct {
	Binding
	Env      []string // the environment that it shares with its program's other ranks
	ExtraEnv []string // variables for this rank alone
}

// Inspect reads this host's topology, and applies --map-by and --bind-to to it. Capacity works even if it fails.
func Inspect(values *settings.Values) (Machine, error) {
	m := Machine{settings: values}
	allowed, err := machine.Allowed()
	if err != nil {
		return m, fmt.Errorf("reading the allowed CPUs: %w", err)
	}
	m.topology = machine.Topology{Root: os.DirFS("/"), CPUs: allowed}
	m.bindings, m.capacity, err = bindings(m.topology, values.BindTo, values.MapBy)
	return m, err
}

// Capacity returns how many ranks fill the host, within its CPU quota.
func (m Machine) Capacity() int {
	ranks, mapBy := m.capacity, m.settings.MapBy
	if quota := machine.QuotaCPUs(); quota > 0 && mapBy.PerPart == 0 {
		ranks = min(ranks, quota/max(1, mapBy.PE))
	}
	return max(1, ranks)
}

// Place takes the host's ranks with their environments. It sets their bindings, and the variables that go with those.
func (m Machine) Place(ranks []Rank, spawned bool) {
	for i := range ranks {
		ranks[i].Binding = m.bindings[i%len(m.bindings)]
	}
	if m.settings.Placement {
		divideCPUs(m.topology, ranks)
	}
	sleepWhenIdle(m.topology.CPUs, ranks, spawned)
	for i := range ranks {
		rank := &ranks[i]
		if m.settings.Placement && len(ranks) > 1 { // lone ranks of separate jobs would all start on one CPU
			rank.ExtraEnv = append(rank.ExtraEnv, machine.HintVariable+"="+strconv.Itoa(rank.Start))
		} else {
			rank.Start = anyCPU
		}
	}
}

// Describe returns a rank's line for --report-bindings.
func (m Machine) Describe(rank int, b Binding) string {
	start, limit := "starts anywhere", "not bound: may use "+machine.List(m.topology.CPUs)
	if b.Start != anyCPU {
		start = "starts on CPU " + strconv.Itoa(b.Start)
	}
	if b.CPUs != nil {
		limit = "bound to " + machine.List(b.CPUs)
	}
	return fmt.Sprintf("rank %d %s, %s", rank, start, limit)
}
