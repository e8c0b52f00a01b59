package core

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/coll"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
	"github.com/tutti-mpi/tutti/internal/settings"
	"github.com/tutti-mpi/tutti/internal/transport"
	"github.com/tutti-mpi/tutti/internal/transport/shm"
)

// Options say how a binding will use its Process.
type Options struct {
	Getenv     func(string) string
	Threaded   bool // calls may overlap, as with MPI_THREAD_MULTIPLE
	Goroutines bool // the callers are goroutines, not C threads
	// CurrentCall returns the MPI call that the calling thread is in, for hang reports, and the call's stack
	// if only the binding can find that: see waitstate.FormatStack.
	CurrentCall func() (call waitstate.Call, stack string)
	// FinalizeAtExit, if not nil, tries to put the launcher's Finalize off until the process exits, and reports
	// whether it has. Only a binding that has sessions needs it.
	FinalizeAtExit func() bool
	// HoldExit, if not nil, makes the process wait in its exit until release has been called. waiting reports whether that wait
	// has begun. Only such a binding needs it.
	HoldExit func() (waiting func() bool, release func())
}

// Process is one rank. Several can live in one operating-system process.
type Process struct {
	Engine   *engine.Engine
	Settings settings.Values
	Launcher bootstrap.Launcher // in a local job, each rank has a Singleton
	Checker  Checker            // nil unless check.Attach has set it
	Worlds   Worlds             // set by dynamic.Attach; nil in a process that cannot connect to other worlds

	rank, size     int
	goroutines     bool // the program is in Go
	placement      *transport.Placement
	domains        []machine.Domain // of the node's ranks; nil if collectives need not mind them
	oneNode        *planner         // for the communicators whose ranks are all in one domain of this node
	forced         forcedAlgorithms
	finalizeAtExit func() bool                  // or nil
	holdExit       func() (func() bool, func()) // or nil
	announcer      bootstrap.Supervisor         // the Launcher, if that announces deaths
	hasAgreed      atomic.Bool                  // it has started an agreement among survivors
	tickets        atomic.Uint32                // for the announcer's fences, so far

	mu            sync.Mutex
	sessions      int
	lastBuffer    engine.BufferOwner // of the newest session
	finalize      finalizeState
	usedSessions  bool           // one has ended that was not MPI_Init's
	outlasted     bool           // some rank had another session in MPI_Finalize
	idleHolds     sync.WaitGroup // without holdExit: counts the goroutine of beginIdleness
	idle          bool           // the announcer takes it to have no session
	stopAnswering func()         // see beginIdleness; or nil
	world         *group.Group
	windows       Windows // or nil

	// Under the engine's lock:
	byDomains   map[string]*planner // for the communicators that have several domains of this node, by those
	hooks       []Hooks             // by request number
	pinned      pinned
	registered  map[uint64]*group.Group // by context: the members that the engine refers to
	agreements  []*agreement            // that may still be under way
	reported    []reported
	arrivalLogs []*arrivalLog // that are open, or have batches under way
}

// Open joins the job that this process was started in, or starts a world of one. The binding then calls
// pmi.HideFromChildren.
func Open(o Options) (*Process, error) {
	values, err := settings.Load(o.Getenv)
	if err != nil {
		return nil, err
	}
	o.Getenv, err = bootstrap.RestoreDescriptors(o.Getenv)
	if err != nil {
		return nil, err
	}
	record, err := counters.Open(o.Getenv)
	if err != nil {
		return nil, err
	}
	values.Profiled = record != nil
	p := &Process{Settings: values, finalizeAtExit: o.FinalizeAtExit, holdExit: o.HoldExit}
	p.Launcher, err = bootstrap.Connect(o.Getenv)
	if err != nil {
		return nil, err
	}
	p.rank, p.size = p.Launcher.Rank(), p.Launcher.Size()
	p.announcer, err = p.chooseAnnouncer()
	if err != nil {
		return nil, err
	}
	p.placement, err = transport.Find(p.Launcher, values)
	if err != nil {
		return nil, err
	}
	domain := machine.Locate(os.DirFS("/"), o.Getenv, len(p.placement.Members))
	if err := p.startEngine(o, record, domain); err != nil {
		return nil, err
	}
	if p.announcer != nil {
		if err := p.announcer.DeclareSurvivable(); err != nil {
			return nil, err
		}
	}
	machine.StartOn(o.Getenv)
	return p, nil
}

func (p *Process) startEngine(o Options, record *counters.Counters, domain machine.Domain) (err error) {
	p.forced, err = forcedBy(p.Settings)
	if err != nil {
		return err
	}
	p.goroutines, p.registered = o.Goroutines, map[uint64]*group.Group{}
	cpus, unexpectedLimit := 0, p.Settings.UnexpectedLimit
	if p.Settings.Check {
		// The checker's messages must never wait for credits. The program's own are synchronous then, and take none.
		unexpectedLimit = 1 << 56
		o.Threaded = true // so that the rank survives calls that break its thread level
	}
	p.Engine, cpus, err = p.placement.Start(engine.Config{
		Threaded: o.Threaded, Goroutines: o.Goroutines, SingleCopy: p.Settings.SingleCopy, UnexpectedLimit: unexpectedLimit,
		FaultTolerant: p.Settings.FaultTolerance, Counters: record, CurrentCall: o.CurrentCall,
	}, p, domain)
	if err != nil {
		return err
	}
	p.Engine.Contexts.Maker = p.rank
	p.oneNode = newPlanner(coll.Layout{Network: p.placement.NetworkOnly()})
	// All ranks must choose alike, and they know nothing of other nodes' CPUs.
	if len(p.placement.Members) == p.size && p.size > cpus {
		p.oneNode.CPUs = cpus
	}
	// Where ranks take turns on the CPUs, each tier of a tree costs a context switch, which outweighs what it saves.
	if d := p.placement.Domains; len(d) <= cpus && !p.placement.NetworkOnly() && slices.ContainsFunc(d, func(other machine.Domain) bool { return other != domain }) {
		p.domains = d
	}
	return nil
}

// OpenLocal returns the ranks of a job that lives within this process, for
// goroutines to run. Each must be closed.
func OpenLocal(ranks int, values settings.Values) ([]*Process, error) {
	memory, err := shm.Create(ranks)
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	job := make([]*Process, ranks)
	for rank := range job {
		own, err := memory.Duplicate()
		if err != nil {
			for _, p := range job[:rank] {
				p.placement.Close()
			}
			return nil, fmt.Errorf("open %d local ranks: %w", ranks, err)
		}
		job[rank] = &Process{Settings: values, Launcher: new(bootstrap.Singleton), rank: rank, size: ranks, placement: transport.Local(rank, ranks, own)}
	}
	errs := make([]error, ranks)
	var started sync.WaitGroup
	for rank, p := range job {
		started.Go(func() { errs[rank] = p.startEngine(Options{Threaded: true, Goroutines: true}, nil, machine.Domain{}) })
	}
	started.Wait()
	return job, errors.Join(errs...)
}

// Halt makes the rank's waiting calls, and all later ones, fail with cause.
func (p *Process) Halt(cause error) { p.Engine.Halt(cause) }

// Kill makes a rank of a fault-tolerant local job die: it halts the rank, and tells the others.
func (p *Process) Kill(cause error) {
	p.Halt(cause)
	p.Engine.Node.AnnounceOwnDeath() // a local job's doorbells need no descriptor
}

// Close halts the rank and releases its memory. A process that is about to exit need not call it.
func (p *Process) Close() {
	p.Halt(fault.New(fault.Other, "this rank has finished"))
	p.closeWindows()
	p.Engine.Close()
	p.placement.Close()
}

// Rank returns the process's rank in the world.
func (p *Process) Rank() int { return p.rank }

// Size returns the number of ranks in the world.
func (p *Process) Size() int { return p.size }

// Name returns how messages name this rank, such as "rank 3 on node07".
func (p *Process) Name() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("rank %d on %s", p.rank, host)
}

// Abort ends the job with the given exit status. It does not return.
func (p *Process) Abort(code int) {
	p.Launcher.Abort(code)
	os.Exit(code)
}
