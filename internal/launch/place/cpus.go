package place

import (
	"cmp"
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// This file has the bindings for which the user counts or names CPUs.

// logicalParts returns the parts of a level in the order of hwloc's logical numbers, which keeps neighbours together.
func logicalParts(t machine.Topology, level settings.Level) [][]int {
	units := t.Parts(level)
	for _, larger := range []settings.Level{settings.Core, settings.L3Cache, settings.NUMA, settings.Package} {
		if larger <= level || len(units) == 1 {
			continue
		}
		parts := t.Parts(larger)
		slices.SortStableFunc(units, func(a, b []int) int { return cmp.Compare(partOf(parts, a[0]), partOf(parts, b[0])) })
	}
	return units
}

// pick returns the parts of a level that have some logical numbers, or all if there are none. Errors name the source of those.
func pick(parts [][]int, level settings.Level, numbers []int, source string) (picked [][]int, err error) {
	if numbers == nil {
		return parts, nil
	}
	for _, n := range numbers {
		if n >= len(parts) {
			return nil, fault.New(fault.Arg, "%s names %s %d, but CPUs %s have only %d, counted from 0", source, level, n, machine.List(union(parts)), len(parts))
		}
		picked = append(picked, parts[n])
	}
	return picked, nil
}

// coreLevel returns the level whose parts the user's lists of cores count.
func coreLevel(m settings.Mapping) settings.Level {
	if m.HWThreads {
		return settings.Thread
	}
	return settings.Core
}

func union(parts [][]int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(parts...))))
}

func boundToEach(lists [][]int) (all []Binding) {
	for _, cpus := range lists {
		all = append(all, Binding{Start: cpus[0], CPUs: cpus})
	}
	return all
}

// allBindings is bindings for all of the settings.
func allBindings(t machine.Topology, v *settings.Values) (all []Binding, capacity int, err error) {
	var set [][]int
	if list := cmp.Or(v.MapBy.CPUs, v.CPUSet); list != "" {
		level := coreLevel(v.MapBy)
		set, err = pick(logicalParts(t, level), level, list.All(), "the CPU set")
		if err != nil {
			return nil, 0, err
		}
		t.CPUs = union(set)
	}
	all, capacity, err = bindings(t, v.BindTo.Level, v.MapBy)
	switch {
	case err != nil:
	case v.BindTo.User != "":
		all, err = userBindings(t, v.BindTo)
	case set != nil && (v.BindTo.Ordered || v.MapBy.Ordered):
		all = boundToEach(set)
	case v.BindTo.Count > 1 || v.MapBy.Count > 1:
		all, err = countedBindings(t, v.BindTo, v.MapBy)
		capacity = min(capacity, len(all))
	}
	for i := range all {
		if all[i].CPUs == nil && set != nil {
			all[i].CPUs = t.CPUs
		}
	}
	return all, capacity, err
}

// userBindings applies MPICH's user and rr, which go by the kernel's numbers.
func userBindings(t machine.Topology, bind settings.Binding) ([]Binding, error) {
	lists := bind.UserCPUs()
	if lists == nil {
		lists = t.Parts(settings.Thread)
	}
	for _, cpu := range slices.Concat(lists...) {
		if !slices.Contains(t.CPUs, cpu) {
			return nil, fault.New(fault.Arg, "--bind-to names CPU %d, which is not among the allowed CPUs (%s)", cpu, machine.List(t.CPUs))
		}
	}
	return boundToEach(lists), nil
}

// countedBindings applies MPICH's LEVEL:N. Ranks start every so many parts of the mapping's level, and get so many of the binding's.
func countedBindings(t machine.Topology, bind settings.Binding, m settings.Mapping) (all []Binding, err error) {
	if m.By == settings.None {
		m.By, m.Count = bind.Level, bind.Count
	}
	starts, parts, step := logicalParts(t, m.By), logicalParts(t, bind.Level), max(m.Count, 1)
	if step > len(starts) || bind.Count > len(parts) {
		return nil, fault.New(fault.Arg, "--bind-to or --map-by counts %d parts, more than the allowed CPUs (%s) have", max(step, bind.Count), machine.List(t.CPUs))
	}
	for i := 0; i+step <= len(starts); i += step {
		b := Binding{Start: starts[i][0]}
		if bind.Level != settings.None {
			first := partOf(parts, b.Start)
			b.CPUs = union(slices.Concat(parts[first:], parts[:first])[:max(bind.Count, 1)])
		}
		all = append(all, b)
	}
	return all, nil
}

// bindListed binds each rank that a rank file gives cores to those.
func bindListed(t machine.Topology, level settings.Level, ranks []Rank) error {
	if !slices.ContainsFunc(ranks, func(r Rank) bool { return r.Cores != "" }) {
		return nil
	}
	cores, packages := logicalParts(t, level), logicalParts(t, settings.Package)
	for i, r := range ranks {
		list, _ := hosts.ParseCores(r.Cores) // the file's reader has checked it, unless it is empty
		source, own := "the rank file's slot="+r.Cores, [][]int(nil)
		for _, c := range list {
			among := cores
			if c.Package >= 0 {
				within, err := pick(packages, settings.Package, []int{c.Package}, source)
				if err != nil {
					return err
				}
				among = overlapping(cores, within[0])
			}
			picked, err := pick(among, level, c.Numbers, source)
			if err != nil {
				return err
			}
			own = append(own, picked...)
		}
		if own != nil {
			ranks[i].Binding = Binding{Start: own[0][0], CPUs: union(own)}
		}
	}
	return nil
}
