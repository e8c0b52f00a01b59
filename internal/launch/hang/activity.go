package hang

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// What a process may have that keeps a job from being ended as stuck.
const (
	HasTimer      = "has a timer armed"
	HasGoroutine  = "has a goroutine that sleeps, or waits for input"
	Hidden        = "cannot be inspected"
	mayHaveTimer  = "may have a timer armed"
	isStopped     = "is stopped"
	runs          = "has a thread that is running"
	waitsForTime  = "has a thread in a wait with a time limit"
	waitsForOther = "has a thread that waits for something outside the job"
)

// Threads of Tutti's own run now and then, so a sample that finds one running is taken again.
const (
	sampleTries = 20
	samplePause = 2 * time.Millisecond
)

// exitThreadName is that of the C library's thread that waits for the program's last one to end. See abi/front/last_thread.c.
const exitThreadName = "tutti/exit"

// Inspector looks at the processes of one host for anything that can still act.
type Inspector struct {
	// Outside holds the agent's own open files. Someone outside the job may write to a pipe that is among them.
	Outside []string
	// Switches sums up how often the threads that were found parked have run, and changes if any of them runs again.
	Switches uint64
}

// Rank returns what in the threads of a blocked rank might act, or "". Its timers are for the rank itself to read.
func (in *Inspector) Rank(p procfs.Process, note *engine.Note) string {
	// The Go runtime's threads sleep in the engine's own code, and so does any thread that is in an MPI call.
	code := p.MappingAt(note.Code)
	threads, err := sample(p, note.Goroutines)
	if err != nil {
		return Hidden
	}
	if threads == nil {
		return runs
	}
	for _, t := range threads {
		switch own := code.Has(t.PC); {
		case own && note.Goroutines && t.Call == unix.SYS_EPOLL_PWAIT && int32(t.Args[3]) >= 0:
			return HasTimer // the runtime sleeps until the next of Go's timers
		case own && slices.Contains([]int{unix.SYS_FUTEX, unix.SYS_EPOLL_PWAIT, unix.SYS_PPOLL, unix.SYS_NANOSLEEP}, t.Call):
		case slices.Contains([]string{engine.FabricThreadName, exitThreadName}, p.ThreadName(t.ID)):
		default:
			if activity := in.thread(p, t); activity != "" {
				return activity
			}
		}
	}
	return ""
}

// sample returns a process's threads once all are asleep, or nil. If steady is set, they were all so at one moment.
func sample(p procfs.Process, steady bool) ([]procfs.Thread, error) {
	var earlier []procfs.Thread
	for range sampleTries {
		threads, err := p.Threads()
		asleep := !slices.ContainsFunc(threads, func(t procfs.Thread) bool { return t.Call == procfs.Running })
		if err != nil || asleep && (!steady || slices.Equal(threads, earlier)) {
			return threads, err
		}
		earlier = threads
		time.Sleep(samplePause)
	}
	return nil, nil
}

// Other returns what might act in a process that is no rank, such as a wrapper or a rank's child, or "".
func (in *Inspector) Other(p procfs.Process) string {
	if p.Stopped() {
		return isStopped
	}
	threads, err := p.Threads()
	if err != nil {
		return Hidden
	}
	for _, t := range threads {
		if activity := in.thread(p, t); activity != "" {
			return activity
		}
	}
	timers, err := p.Timers()
	if err != nil {
		return Hidden
	}
	// An alarm does not show from outside, but its handler does. A shell with an EXIT trap has one for every fatal signal.
	exitTrap := p.Catches(unix.SIGVTALRM) && len(threads) == 1 && threads[0].Call == unix.SYS_WAIT4
	if len(timers) > 0 || p.Catches(unix.SIGALRM) && !exitTrap {
		return mayHaveTimer
	}
	return ""
}

func (in *Inspector) thread(p procfs.Process, t procfs.Thread) string {
	in.Switches += uint64(t.ID) + t.Switches
	w := waitOf(p, t)
	if w.activity != "" {
		return w.activity
	}
	return in.descriptors(p, w.fds)
}
