package agent

import (
	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/procfs"
)

// descendants lists, parents first, all processes of the job on this host that have not been reaped.
// It leaves out a process for which except is true, with its own descendants. except may be nil.
func (a *Agent) descendants(except func(procfs.Process) bool) []procfs.Process {
	return procfs.Descendants(func(p procfs.Process) bool {
		return p.PID == a.signals.monitor.pid || except != nil && except(p)
	})
}

// hasExited reports whether a rank has ended.
func (a *Agent) hasExited(r *rank) bool {
	a.mu.Lock()
	reaped := r.pid != 0 && a.byPID[r.pid] != r
	a.mu.Unlock()
	if reaped && a.interrupted.Load() { // the signal may have ended only a wrapper
		_, running := r.program()
		return !running
	}
	return reaped
}

// stage returns how far a rank has come with PMI.
func (a *Agent) stage(r *rank) pmi.Stage {
	a.serverMu.Lock()
	defer a.serverMu.Unlock()
	return a.server.Stage(r.number)
}

// samplerView implements hang.Processes.
type samplerView struct{ *Agent }

func (v samplerView) Program(rank int) (procfs.Process, bool) { return v.ranks[rank].program() }

func (v samplerView) Exited(rank int) bool { return v.hasExited(v.ranks[rank]) }

func (v samplerView) Stage(rank int) (stage pmi.Stage, inInit bool) {
	v.serverMu.Lock()
	defer v.serverMu.Unlock()
	return v.server.Stage(rank), v.server.InBarrier(rank)
}

func (v samplerView) Unpaused() (unpaused []procfs.Process) {
	for _, p := range v.descendants(nil) {
		if _, paused := v.pausedWrappers.Load(p.PID); !paused {
			unpaused = append(unpaused, p)
		}
	}
	return unpaused
}
