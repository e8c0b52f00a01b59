package place

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/settings"
)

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
	if m.By == settings.Thread || m.PE > 0 && bind == settings.Thread {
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
