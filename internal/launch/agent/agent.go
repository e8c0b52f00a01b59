// Package agent runs the ranks of one host. An Agent starts them, serves PMI to them, signals
// them and reaps them. It decides nothing about the job: it takes commands and sends events, as
// package message defines them, so the supervisor may be in the same process or on another host.
//
// Call New, Prepare and Start, and then Handle with each command.
package agent

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/launch/hang"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/place"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/launch/stdio"
	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/profile/record"
	"github.com/tutti-mpi/tutti/internal/profile/source"
)

// Agent is the parent of one host's ranks. It reaps every child of the process, so a process has only one.
type Agent struct {
	job     *cli.Job
	send    func(event any)
	output  *stdio.Pipes
	local   bool // the ranks share mpirun's terminal
	session int  // the ranks'
	null    *os.File
	contact pmi.Contact // the part that is the same for all ranks
	signals signalLog
	spawned spawnedJobs
	sources source.Finder

	lateEvents sync.WaitGroup // in a fault-tolerant job, the goroutines that have yet to send an event about a rank

	terminalSize *message.TerminalSize // nil unless the rank under gdb is to have a terminal

	// Prepare sets these.
	ranks        map[int]*rank // by number in the world
	toStart      []*rank
	files        []uintptr // the descriptor table for a rank, with the PMI socket last
	sampler      *hang.Sampler
	announcer    *announcer   // nil unless the job is fault-tolerant
	recorder     *record.Node // nil unless the job is profiled or traced
	countersSlot int          // if there is a recorder, the place in files for a rank's counters

	serverMu sync.Mutex
	server   *pmi.Server // nil before Prepare

	// forkMu is read-locked from forking a rank until it is in byPID. Whoever locks it therefore knows every
	// child, and may read that map without mu.
	forkMu sync.RWMutex
	mu     sync.Mutex
	byPID  map[int]*rank // the ranks that have started and have not been reaped

	started         bool          // Start has been called
	stopping        atomic.Bool   // no more ranks are to start
	jobEnding       atomic.Bool   // the supervisor has said so, or is out of reach
	interrupted     atomic.Bool   // the grace period has begun
	pausedWrappers  sync.Map      // its keys are the process IDs of the wrappers that are stopped during that period
	sparingDetached atomic.Bool   // detached processes no longer count as the job's
	allExited       chan struct{} // closed when no process is left
	survivableOnce  sync.Once
	killOnce        sync.Once
	finishOnce      sync.Once
}

// rank is one of the host's ranks.
type rank struct {
	number, index int // in the world, and on the host
	command       Command
	placed        *place.Rank     // its CPUs and its environment
	countersFD    int             // the agent's descriptor for the file with its counters, or 0
	terminal      *stdio.Terminal // nil unless the rank is under gdb, and mpirun has a terminal

	// These are guarded like Agent.byPID.
	pid       int   // 0 until it has started
	inherited *conn // its PMI_FD
	current   *conn // where its last PMI init came from, and so where replies go; guarded by Agent.mu alone

	initializer atomic.Pointer[procfs.Process] // the last process that called MPI_Init as this rank, perhaps behind wrappers
	mortality
}

// program returns the rank's MPI program, if one is running.
func (r *rank) program() (p procfs.Process, running bool) {
	if last := r.initializer.Load(); last != nil && last.Alive() {
		return procfs.Find(last.PID)
	}
	return p, false
}

// New returns an agent that calls send with each event. If local is set, it runs on mpirun's host.
func New(job *cli.Job, output *stdio.Pipes, local bool, send func(event any)) (*Agent, error) {
	if err := proc.AdoptOrphans(); err != nil {
		return nil, err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	a := &Agent{
		job: job, send: send, output: output, local: local, null: null, files: proc.ChildFiles(0),
		ranks: map[int]*rank{}, byPID: map[int]*rank{}, allExited: make(chan struct{}),
	}
	a.session, _ = unix.Getsid(0) // it cannot fail for the caller
	if err := a.listen(); err != nil {
		return nil, err
	}
	a.watchSignals()
	return a, nil
}

// Handle carries out a command from the supervisor. Before Prepare there is nothing to do, but to note the terminal's size.
func (a *Agent) Handle(command any) {
	if size, ok := command.(message.TerminalSize); ok {
		a.setTerminalSize(size)
		return
	}
	if a.server == nil {
		return
	}
	switch c := command.(type) {
	case message.Signal:
		switch {
		case c.FromTerminal && a.local:
		case c.Signal == unix.SIGSTOP || c.Signal == unix.SIGCONT:
			a.signalAll(c.Signal, message.None)
		default:
			go a.forwardSignal(c.Signal)
		}
	case message.Interrupt:
		a.interrupt(c.Signal)
	case message.Stop:
		a.jobEnding.Store(true)
		a.stop(c)
	case message.SpareDetached:
		a.spareDetached()
	case message.Input:
		if t := a.Terminal(); t != nil {
			go stdio.WriteInput(t.Master, c, a.send)
		}
	case message.Reply:
		a.deliver(c)
	case message.TimeRequest:
		a.send(message.TimeReply{Sent: c.Sent, Own: time.Since(proc.StartTime)})
	case message.SetClock:
		if a.recorder != nil {
			a.recorder.SetClock(proc.StartTime.Add(c.Epoch), c.Error)
		}
	case message.Deaths:
		a.announcer.announce(c.Ranks...)
	case message.FenceOut:
		a.announcer.passFences(c.Tickets)
	case message.Probe:
		a.send(message.ProbeReply{})
	case message.KillRanks:
		a.killRanks(c)
	case hang.ReleaseRequest:
		a.sampler.Release(c)
	case hang.SampleRequest:
		go a.sampler.Sample(c)
	case hang.SnapshotRequest:
		a.sampler.Snapshot(c)
	default:
		a.serverMu.Lock()
		defer a.serverMu.Unlock()
		a.server.Receive(command)
	}
}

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

func (v samplerView) Exited(rank int) bool {
	r := v.ranks[rank]
	return r.dead.Load() || v.hasExited(r) && !r.survivable.Load()
}

func (v samplerView) Died(rank int) bool { return v.ranks[rank].dead.Load() }

func (v samplerView) Stage(rank int) (stage pmi.Stage, inInit bool) {
	v.serverMu.Lock()
	defer v.serverMu.Unlock()
	return v.server.Stage(rank), v.server.InInit(rank)
}

func (v samplerView) Unpaused() (unpaused []procfs.Process) {
	for _, p := range v.descendants(nil) {
		if _, paused := v.pausedWrappers.Load(p.PID); !paused {
			unpaused = append(unpaused, p)
		}
	}
	return unpaused
}
