package place

import (
	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// taskBindings returns the bindings for a host's ranks, which follow Slurm's --cpus-per-task unless the user has chosen
// a mapping. Ranks then start that many CPUs apart, and one that is bound to cores or threads gets all of its own.
//
// A site decides whether Slurm's CPU is a core or a hardware thread, so this takes cores if there are enough.
func (m Machine) taskBindings(ranks []Rank) []Binding {
	v := m.settings
	chosen := v.MapBy != (settings.Mapping{}) || v.CPUSet != "" || v.BindTo != (settings.Binding{Level: v.BindTo.Level}) || v.BindTo.Level > settings.Core
	if chosen || len(ranks) == 0 {
		return m.bindings
	}
	cpus := hosts.CPUsPerTask(environ.Getenv(ranks[0].Env))
	if cpus == 1 {
		return m.bindings
	}
	for _, threads := range []bool{false, true} {
		all, _, _ := bindings(m.topology, v.BindTo.Level, settings.Mapping{PE: cpus, HWThreads: threads}) // none, if it fails
		if len(all) < len(ranks) {
			continue
		}
		for i := 0; i < len(all) && v.BindTo.Level == settings.None; i++ {
			all[i].CPUs = nil
		}
		return all
	}
	return m.bindings // more ranks than the job has tasks
}
