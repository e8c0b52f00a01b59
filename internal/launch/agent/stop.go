package agent

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/procfs"
)

// killPeriod is the time between rounds of SIGKILL. A process that is just being forked can miss one.
const killPeriod = 100 * time.Millisecond

// stop starts no more ranks, signals the job's processes, and soon kills all that are left.
func (a *Agent) stop(c message.Stop) {
	select {
	case <-a.allExited:
		return
	default:
	}
	signalled := a.stopping.Swap(true)
	if !signalled || c.Signal == unix.SIGKILL {
		a.signalAll(c.Signal, c.Except)
	}
	go a.killOnce.Do(func() {
		for delay := proc.KillDelay; !proc.Within(delay, a.allExited); delay = killPeriod {
			a.signalAll(unix.SIGKILL, message.None)
		}
	})
}

// Close ends a job that could not start, or whose supervisor is out of reach, and waits for that. If the
// agent has had a termination signal too, that signal has broken the link, and the grace period holds.
func (a *Agent) Close() {
	if !a.started {
		a.signals.stopMonitor()
		return
	}
	if !a.interrupted.Load() || !a.signals.agentSignalled() {
		a.stop(message.Terminate)
	}
	<-a.allExited
}

// signalAll signals the ranks and all that they have started, apart from one rank's processes unless except is message.None.
func (a *Agent) signalAll(sig syscall.Signal, except int) {
	a.forkMu.Lock()
	defer a.forkMu.Unlock()
	spared := 0
	if r := a.ranks[except]; r != nil {
		spared = r.pid
	}
	signalled := map[int]bool{spared: true}
	for _, p := range a.descendants(func(p procfs.Process) bool { return p.PID == spared || a.sparingDetached.Load() && a.isDetached(p) }) {
		signalled[p.PID] = true
		_ = unix.Kill(p.PID, sig) // it may just have exited
	}
	for pid := range a.byPID { // in case /proc is another namespace's
		if !signalled[pid] {
			_ = unix.Kill(pid, sig)
		}
	}
}
