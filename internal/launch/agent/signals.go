package agent

import (
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/procfs"
)

// deliveryWindow is how long before the supervisor's command a signal may have reached the ranks, and still count as the same one.
const deliveryWindow = 2 * time.Second

// signalLog records the signals that have come to the host from outside the job, so that no rank gets one twice.
type signalLog struct {
	watching sync.WaitGroup // done once watchSignals has taken effect
	group    int            // the ranks' process group
	lateOnce sync.Once      // for the wait for a signal that has killed a rank before it reached the monitor

	monitorMu      sync.Mutex
	monitor        signalMonitor
	monitorStopped bool

	mu      sync.Mutex
	toGroup map[syscall.Signal]time.Time // when each last came to the ranks' process group
	toAgent map[syscall.Signal]time.Time // and to the agent
}

// watchSignals makes the agent act on the signals that come to it, or to the ranks' process group.
// That takes about a millisecond, so it goes on in the background, and Start waits for it.
func (a *Agent) watchSignals() {
	l := &a.signals
	l.group = unix.Getpgrp()
	l.toGroup, l.toAgent = map[syscall.Signal]time.Time{}, map[syscall.Signal]time.Time{}
	received := func(times map[syscall.Signal]time.Time, e message.Signalled) {
		l.mu.Lock()
		times[e.Signal] = time.Now()
		l.mu.Unlock()
		if slices.Contains(proc.TerminationSignals, e.Signal) {
			a.send(e)
			a.interrupt(e.Signal)
		}
	}
	l.watching.Go(func() {
		own := proc.CatchTerminationSignals()
		go func() {
			for sig := range own {
				received(l.toAgent, message.Signalled{Signal: sig.(syscall.Signal), ToAgent: true})
			}
		}()
		watched := append(proc.UnignoredTerminationSignals(), unix.SIGINT, unix.SIGUSR1, unix.SIGUSR2) // mpirun acts even on an ignored SIGINT
		l.monitorMu.Lock()
		defer l.monitorMu.Unlock()
		l.monitor = startSignalMonitor(watched, func(sig syscall.Signal) { received(l.toGroup, message.Signalled{Signal: sig}) })
	})
}

// sync returns once the agent has acted on every signal that has come to the ranks' process group.
func (l *signalLog) sync() {
	l.watching.Wait()
	l.monitorMu.Lock()
	defer l.monitorMu.Unlock()
	if !l.monitorStopped {
		l.monitor.sync()
	}
}

// stopMonitor ends the signal monitor, once the host has no other process left.
func (l *signalLog) stopMonitor() {
	l.watching.Wait()
	l.monitorMu.Lock()
	defer l.monitorMu.Unlock()
	l.monitor.stop()
	l.monitorStopped = true
}

// await waits for a signal that may be on its way, and returns a test for the processes that it has reached.
// If both the group and the agent have had it, the sender has signalled every process, as a batch system does.
func (l *signalLog) await(sig syscall.Signal) (reached func(procfs.Process) bool) {
	since := time.Now().Add(-deliveryWindow)
	time.Sleep(proc.DeliveryWait)
	l.sync()
	l.mu.Lock()
	defer l.mu.Unlock()
	group, agent := l.toGroup[sig].After(since), l.toAgent[sig].After(since)
	delete(l.toGroup, sig)
	return func(p procfs.Process) bool { return group && (agent || p.Group == l.group) }
}

// agentSignalled reports whether the agent itself has had a termination signal.
func (l *signalLog) agentSignalled() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.toAgent) > 0
}

// forwardSignal sends each rank a signal such as SIGUSR1, unless that has reached it already.
// If a wrapper has no handler for the signal, the MPI program behind it gets it instead.
func (a *Agent) forwardSignal(sig syscall.Signal) {
	reached := a.signals.await(sig)
	a.mu.Lock()
	running := maps.Clone(a.byPID)
	a.mu.Unlock()
	for pid, r := range running {
		target, _ := procfs.Find(pid)
		if program, alive := r.program(); alive && !target.Catches(sig) {
			target, pid = program, program.PID
		}
		if !reached(target) {
			_ = unix.Kill(pid, sig) // it may just have exited
		}
	}
	a.signalSpawned(sig)
}
