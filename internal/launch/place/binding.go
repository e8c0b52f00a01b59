package place

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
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
	Cores    string   // what a rank file binds it to, if anything
	Env      []string // the environment that it shares with its program's other ranks
	ExtraEnv []string // variables for this rank alone
}

// Inspect reads this host's topology, and applies the settings to it. Capacity works even if it fails.
func Inspect(values *settings.Values) (Machine, error) {
	m := Machine{settings: values}
	allowed, err := machine.Allowed()
	if err != nil {
		return m, fmt.Errorf("reading the allowed CPUs: %w", err)
	}
	m.topology = machine.Topology{Root: os.DirFS("/"), CPUs: allowed}
	m.bindings, m.capacity, err = allBindings(m.topology, values)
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
func (m Machine) Place(ranks []Rank, spawned bool) error {
	m.bindings = m.taskBindings(ranks)
	chosen := make([]Binding, len(ranks))
	for i := range chosen {
		chosen[i] = m.bindings[i%len(m.bindings)]
		if i >= len(m.bindings) && m.settings.BindTo.UserCPUs() != nil { // as in MPICH, the list does not go round again
			chosen[i].CPUs = nil
		}
	}
	if spreads(m.settings, len(ranks)) {
		within := m.topology
		if set := chosen[0].CPUs; set != nil {
			within.CPUs = set
		}
		for i, cpu := range spreadStarts(within, len(ranks)) {
			chosen[i].Start = cpu
		}
	}
	for i, b := range rankWithinHost(m.topology, chosen, m.settings) {
		ranks[i].Binding = b
	}
	if err := bindListed(m.topology, coreLevel(m.settings.MapBy), ranks); err != nil {
		return err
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
	return nil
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

// Binding is where on its host one rank runs.
type Binding struct {
	Start int   // the CPU to start on, or anyCPU
	CPUs  []int // the CPUs to stay on, or nil for all that are allowed
}

const anyCPU = -1

// bindings applies --bind-to and --map-by. It returns the bindings in the order that ranks take
// them, and further ranks go round again. It also returns how many ranks fill the machine.
func bindings(t machine.Topology, bind settings.Level, m settings.Mapping) (all []Binding, capacity int, err error) {
	if m.By == settings.None && m.PerPart == 0 && bind > settings.Core {
		m.By = bind
	}
	units, unit := t.Parts(settings.Core), settings.Core
	if m.By == settings.Thread || m.PE > 0 && (bind == settings.Thread || m.HWThreads) {
		units, unit = slices.Collect(slices.Chunk(slices.Concat(units...), 1)), settings.Thread
	}
	over := m.By
	if over <= settings.Core && m.PerPart == 0 {
		over = settings.None
	}

	// A share is the CPUs of one rank: a unit, or pe of them from one part.
	var byPart [][][]int
	for _, part := range t.Parts(over) {
		var shares [][]int
		for chunk := range slices.Chunk(overlapping(units, part), max(m.PE, 1)) {
			if len(chunk) >= m.PE {
				shares = append(shares, slices.Concat(chunk...))
			}
		}
		if len(shares) > 0 {
			byPart = append(byPart, shares)
		}
	}
	if len(byPart) == 0 {
		return nil, 0, fault.New(fault.Arg, "--map-by asks for pe=%d, but the allowed CPUs (%s) have no %d %ss in one %s",
			m.PE, machine.List(t.CPUs), m.PE, unit, partName(over))
	}

	spread := func(shares [][]int) [][]int {
		if m.PE > 0 {
			return shares
		}
		return slices.Collect(slices.Chunk(interleave(shares), 1)) // every core before any core's second thread
	}
	var shares [][]int
	if m.PerPart == 0 {
		cores := interleave(byPart)
		shares, capacity = spread(cores), len(cores)
		if m.HWThreads {
			capacity = len(shares)
		}
	} else {
		capacity = m.PerPart * len(byPart)
		if m.PerPart > hosts.MaxRanks {
			return nil, 0, fault.New(fault.Arg, "--map-by asks for ppr:%d, and the most is %d", m.PerPart, hosts.MaxRanks)
		}
		for _, part := range byPart {
			for i, own := 0, spread(part); i < m.PerPart; i++ {
				shares = append(shares, own[i%len(own)])
			}
		}
	}

	var domains [][]int
	if bind != settings.None {
		domains = t.Parts(bind)
	}
	for _, share := range shares {
		b := Binding{Start: share[0], CPUs: slices.Concat(overlapping(domains, share)...)}
		if bind == settings.None && m.PE > 0 {
			b.CPUs = share
		}
		all = append(all, b)
	}
	return all, capacity, nil
}

func partName(level settings.Level) string {
	if level == settings.None {
		return "machine"
	}
	return level.String()
}

// overlapping returns the parts that hold any of the CPUs.
func overlapping(parts [][]int, cpus []int) (found [][]int) {
	for _, part := range parts {
		if slices.ContainsFunc(part, func(cpu int) bool { return slices.Contains(cpus, cpu) }) {
			found = append(found, part)
		}
	}
	return found
}

// interleave returns the first of each list, then the second of each, and so on.
func interleave[T any](lists [][]T) (all []T) {
	for i, more := 0, true; more; i++ {
		more = false
		for _, list := range lists {
			if i < len(list) {
				all = append(all, list[i])
				more = true
			}
		}
	}
	return all
}
