package agent

import (
	"os/signal"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/procfs"
)

// isDetached reports whether a process has left the job, as setsid, daemon(3) and nohup make it do.
func (a *Agent) isDetached(p procfs.Process) bool {
	// If mpirun itself runs under nohup, every process ignores SIGHUP, and only its output can tell.
	underNohup := p.Ignores(unix.SIGHUP) && (!signal.Ignored(unix.SIGHUP) || !strings.HasPrefix(p.File(unix.Stdout), "pipe:"))
	return p.Session != a.session || p.Group == p.PID || !a.isRankGroup(p.Group) || underNohup
}

// isRankGroup reports whether a rank has been in a process group. Wrappers such as timeout make one of their own.
func (a *Agent) isRankGroup(group int) bool {
	if group == a.signals.group {
		return true
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range a.ranks {
		if program := r.initializer.Load(); r.pid == group || program != nil && program.Group == group {
			return true
		}
	}
	return false
}

// spareDetached is called once all ranks have exited by themselves. From then on the agent
// neither signals nor waits for detached processes, or for what those have started.
func (a *Agent) spareDetached() {
	a.sparingDetached.Store(true)
	go func() {
		// One scan of /proc can miss a process whose parent exits meanwhile.
		for emptyScans := 0; emptyScans < 2; {
			if proc.Within(exitPoll, a.allExited) {
				return
			}
			emptyScans++
			if len(a.descendants(a.isDetached)) > 0 {
				emptyScans = 0
			}
		}
		a.output.Drain()
		a.finish()
	}()
}
