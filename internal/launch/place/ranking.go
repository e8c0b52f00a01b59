package place

import (
	"cmp"
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// --rank-by leaves the places that mapping has chosen as they are, and changes which rank gets which.

// rankAcrossHosts takes each rank's index in the list of hosts, and returns them in the order of the ranking.
func rankAcrossHosts(assigned []int, list []hostSlots, v *settings.Values) ([]int, error) {
	if v.RankBy.Order == "" {
		return assigned, nil
	}
	slices.Sort(assigned)
	if v.RankBy.Order != settings.ByNode && v.RankBy.Order != settings.Span || len(assigned) == 0 || assigned[0] == assigned[len(assigned)-1] {
		return assigned, nil
	}
	over := cmp.Or(v.RankBy.Over, v.MapBy.By)
	byHost := make([][]int, len(list))
	for _, i := range assigned {
		byHost[i] = append(byHost[i], i)
	}
	turns := make([][][]int, len(list))
	for i, h := range list {
		parts := h.slots // of the host, each of which takes one rank in a turn
		switch {
		case v.RankBy.Order == settings.ByNode || over == settings.None && (v.MapBy.ByNode || v.MapBy.PerPart > 0):
			parts = 1
		case v.MapBy.PerPart > 0 && over == v.MapBy.By:
			parts = max(1, h.slots/v.MapBy.PerPart)
		case over > settings.Core:
			return nil, fault.New(fault.Arg, "to rank by span over each %s of several hosts, give --map-by ppr:N:%[1]s", over)
		}
		turns[i] = slices.Collect(slices.Chunk(byHost[i], parts))
	}
	return slices.Concat(interleave(turns)...), nil
}

// rankWithinHost takes the bindings of a host's ranks, and returns them in the order of the ranking.
func rankWithinHost(t machine.Topology, chosen []Binding, v *settings.Values) []Binding {
	order, over := v.RankBy.Order, v.RankBy.Over
	if order == settings.Fill || order == settings.Span {
		over = cmp.Or(over, v.MapBy.By, v.BindTo.Level)
	}
	if over == settings.None {
		return chosen
	}
	parts := logicalParts(t, over)
	byPart := make([][]Binding, len(parts))
	for _, b := range chosen {
		i := partOf(parts, b.Start)
		byPart[i] = append(byPart[i], b)
	}
	if order == settings.Fill {
		return slices.Concat(byPart...)
	}
	return interleave(byPart)
}
