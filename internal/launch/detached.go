package launch

import (
	"os/signal"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/procfs"
)

// isDetached reports whether a process has left the job, as setsid, daemon(3) and nohup make it do.
func (n *node) isDetached(p procfs.Process) bool {
	// If mpirun itself runs under nohup, every process ignores SIGHUP, and only its output can tell.
	underNohup := p.Ignores(unix.SIGHUP) && (!signal.Ignored(unix.SIGHUP) || !strings.HasPrefix(p.File(unix.Stdout), "pipe:"))
	return p.Session != n.session || p.Group == p.PID || !n.isRanksGroup(p.Group) || underNohup
}

// isRanksGroup reports whether a rank has been in a process group. Wrappers such as timeout make one of their own.
func (n *node) isRanksGroup(group int) bool {
	if group == n.delivery.group {
		return true
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range n.byRank {
		if program := c.joined.Load(); c.pid == group || program != nil && program.Group == group {
			return true
		}
	}
	return false
}

// spareDetached is for a job whose ranks have all ended by themselves. From now on the
// node neither signals nor waits for detached processes, or for what those have started.
func (n *node) spareDetached() {
	n.sparing.Store(true)
	go func() {
		// One look can miss a process whose parent exits meanwhile.
		for clearLooks := 0; clearLooks < 2; {
			if within(exitPoll, n.empty) {
				return
			}
			clearLooks++
			if len(n.processes(n.isDetached)) > 0 {
				clearLooks = 0
			}
		}
		n.pipes.drain()
		n.finish()
	}()
}
