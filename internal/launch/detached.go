package launch

import (
	"os/signal"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/procfs"
)

// isDetached reports whether a process has left the job, as setsid, daemon(3) and nohup make it do.
func (n *node) isDetached(p procfs.Process) bool {
	return p.Session != n.session || p.Group == p.PID || p.Ignores(unix.SIGHUP) && !signal.Ignored(unix.SIGHUP)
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
