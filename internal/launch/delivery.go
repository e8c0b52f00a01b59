package launch

import (
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/procfs"
)

const (
	// deliveryWait is how long a node waits for a signal to reach its ranks directly, before it sends it itself.
	deliveryWait = 100 * time.Millisecond
	// deliveryMemory is how long before mpirun's order such a signal may have come, and still be the same one.
	deliveryMemory = 2 * time.Second
)

// delivery is what a node knows of the signals that have come to it from outside the job.
type delivery struct {
	group int       // the ranks' process group
	late  sync.Once // the wait for a signal that has killed a rank before it came to the monitor

	syncing sync.Mutex
	monitor signalMonitor
	stopped bool // the monitor

	mu        sync.Mutex
	toMonitor map[syscall.Signal]time.Time // when each last came
	toAgent   map[syscall.Signal]time.Time
}

// watchSignals has the node act on the signals that come to its agent, or to the ranks' process group.
func (n *node) watchSignals() {
	d := &n.delivery
	d.group, d.toMonitor, d.toAgent = unix.Getpgrp(), map[syscall.Signal]time.Time{}, map[syscall.Signal]time.Time{}
	note := func(times map[syscall.Signal]time.Time, e signalled) {
		d.mu.Lock()
		times[e.Signal] = time.Now()
		d.mu.Unlock()
		if slices.Contains(endingSignals, e.Signal) {
			n.tell(e)
			n.interrupt(e.Signal)
		}
	}
	own := fatalSignals()
	go func() {
		for sig := range own {
			note(d.toAgent, signalled{sig.(syscall.Signal), true})
		}
	}()
	watched := append(unignoredEndingSignals(), unix.SIGUSR1, unix.SIGUSR2)
	if !slices.Contains(watched, unix.SIGINT) { // mpirun acts on it even if it was ignored
		watched = append(watched, unix.SIGINT)
	}
	d.syncing.Lock()
	defer d.syncing.Unlock()
	d.monitor = startSignalMonitor(watched, func(sig syscall.Signal) { note(d.toMonitor, signalled{sig, false}) })
}

// sync returns once the node has acted on every signal that has come to the ranks' process group.
func (d *delivery) sync() {
	d.syncing.Lock()
	defer d.syncing.Unlock()
	if !d.stopped {
		d.monitor.sync()
	}
}

// stopMonitor is for a node whose processes have ended.
func (d *delivery) stopMonitor() {
	d.syncing.Lock()
	defer d.syncing.Unlock()
	d.monitor.stop()
	d.stopped = true
}

// await waits for a signal that may be on its way, and returns a test for the processes that have had it.
func (d *delivery) await(sig syscall.Signal) (hasHad func(procfs.Process) bool) {
	since := time.Now().Add(-deliveryMemory)
	time.Sleep(deliveryWait)
	d.sync()
	d.mu.Lock()
	defer d.mu.Unlock()
	group, agent := d.toMonitor[sig].After(since), d.toAgent[sig].After(since)
	delete(d.toMonitor, sig)
	return func(p procfs.Process) bool { return group && (agent || p.Group == d.group) }
}

// agentSignalled reports whether the agent itself has got a signal that ends the job.
func (d *delivery) agentSignalled() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.toAgent) > 0
}

// passOn gives each rank a signal such as SIGUSR1, unless it has had it. If a
// wrapper has no handler for it, the MPI program behind it gets it instead.
func (n *node) passOn(sig syscall.Signal) {
	hasHad := n.delivery.await(sig)
	n.mu.Lock()
	running := maps.Clone(n.byPID)
	n.mu.Unlock()
	for pid, c := range running {
		target, _ := procfs.Find(pid)
		if program, alive := c.program(); alive && !target.Catches(sig) {
			target, pid = program, program.PID
		}
		if !hasHad(target) {
			_ = unix.Kill(pid, sig) // it may just have exited
		}
	}
	n.signalSpawned(sig)
}

// processes lists all that the node has started and that has not been waited for, parents
// first. It leaves out the branches that start at a process for which except is true.
func (n *node) processes(except func(procfs.Process) bool) []procfs.Process {
	return procfs.Descendants(func(p procfs.Process) bool {
		return p.PID == n.delivery.monitor.pid || except != nil && except(p)
	})
}
