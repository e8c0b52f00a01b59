// Package supervisor decides when a job ends, and with which status. A job has one Supervisor. It holds PMI's
// key-value store, takes the events of every host's agent, and sends those agents commands. Start at Supervisor.Run.
package supervisor

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/launch/hang"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/mpir"
	"github.com/tutti-mpi/tutti/internal/launch/place"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/launch/stdio"
	"github.com/tutti-mpi/tutti/internal/profile/record"
)

// Config connects a supervisor to the rest of the launcher.
type Config struct {
	Job      *cli.Job
	Console  *stdio.Console
	Events   *message.Queue
	Send     func(host int, command any) // goroutines may share it
	Parent   Parent                      // nil unless the job was spawned
	Publish  func([]mpir.Process)        // takes the MPIR table, unless it is nil; on one host the entries name no host
	Debugged func() bool                 // reports whether a parallel debugger is attached to mpirun, unless it is nil
}

// Supervisor sees a job to its end. Only the goroutine that calls Run may use it.
type Supervisor struct {
	Config
	remote *remoteHosts // nil if the job runs on this host alone

	running    map[int]bool // the hosts that may have processes
	unfinished map[int]bool // the hosts that have more events to send

	// assign sets these when the ranks are about to start.
	ranks    place.Map
	started  int // how many hosts were told to start ranks, even if none
	store    *pmi.Store
	detector *hang.Detector

	exited  map[int]pmi.Stage // by rank
	records []record.Rank
	spawned spawnedJobs

	debuggers debuggers

	outcome
	grace     gracePeriod
	snapshot  snapshot
	crash     crashReport
	findings  findings
	survival  survival
	partition partition

	// Each timer is nil unless it is running.
	nextSample <-chan time.Time // until the hang detector's next round
	leftovers  <-chan time.Time // until the processes that outlive the ranks are ended
	unanswered <-chan time.Time // until other hosts' confirmations are no longer awaited
	deadline   <-chan time.Time // until mpirun exits, whatever is left
}

func newSupervisor(c Config, hosts ...int) *Supervisor {
	s := &Supervisor{
		Config: c, running: map[int]bool{}, unfinished: map[int]bool{}, exited: map[int]pmi.Stage{},
		spawned: spawnedJobs{running: map[parentConn]int{}, names: pmi.Names{}},

		findings: findings{seen: map[string]bool{}}, survival: newSurvival(), grace: gracePeriod{answered: map[int]bool{}},
	}
	for _, host := range hosts {
		s.running[host], s.unfinished[host] = true, true
	}
	return s
}

// NewLocal returns the supervisor of a job whose ranks all run on this host, given each rank's
// program. The caller starts the share of ranks that it returns, and sends their events as host 0.
func NewLocal(c Config, apps []int) (*Supervisor, pmi.Share, error) {
	s, m := newSupervisor(c, 0), place.Map{Hosts: make([]int, len(apps)), Apps: apps}
	return s, s.assign(m)[0], s.connectStdio(m, nil)
}

// connectStdio checks the rank that is to get the input, and sets up the output, given the name of each rank's host.
func (s *Supervisor) connectStdio(m place.Map, names []string) error {
	if err := s.connectGDB(m); err != nil {
		return err
	}
	if s.Job.Stdin >= len(m.Hosts) {
		return fault.New(fault.Arg, "--stdin names rank %d, but the last rank is %d", s.Job.Stdin, len(m.Hosts)-1)
	}
	return s.Console.SetRanks(stdio.Ranks{Nodes: m.NodeNumbers(), Names: names})
}

// assign fixes where the ranks run, and returns each host's share.
func (s *Supervisor) assign(m place.Map) map[int]pmi.Share {
	byHost := m.RanksByHost()
	s.ranks = m
	s.started = len(s.unfinished)
	s.detector = hang.NewDetector(len(byHost))
	s.store = pmi.NewStore("tutti"+strconv.Itoa(os.Getpid()), m.NodeNumbers(),
		func(host int, a pmi.KeyReply) { s.Send(host, a) }, func(r pmi.BarrierOut) { s.Send(message.AllHosts, r) })
	if s.Parent != nil {
		s.store.SetParents(s.Parent.Port(s.remote != nil))
	}
	shares := map[int]pmi.Share{}
	for host := range s.unfinished {
		var apps []int
		for _, rank := range byHost[host] {
			apps = append(apps, m.Apps[rank])
		}
		share := s.store.Share(byHost[host], apps)
		share.FaultTolerant = s.Job.Settings.FaultTolerance
		shares[host] = share
	}
	return shares
}

// Run returns the job's exit status once it has ended. It takes the signals that mpirun gets, and SIGKILL if mpirun has died.
func (s *Supervisor) Run(signals <-chan os.Signal) int {
	defer s.releaseTerminal()
	if s.gdbHasTerminal() { // on several hosts, this comes when they are ready
		s.forwardInput()
	}
	var orphaned <-chan struct{}
	if s.Parent != nil {
		orphaned = s.Parent.Gone()
	}
	var timeout <-chan time.Time
	if limit := s.Job.Settings.Timeout; limit > 0 {
		timeout = time.After(limit)
	}
	var written chan bool // nil until the job is over, and only its output is left to write
	for events := s.Events.Ready; ; {
		select {
		case <-events:
			for _, m := range s.Events.Take() {
				s.handle(m.Host, m.Body)
			}
		case sig := <-signals:
			s.handleSignal(sig.(syscall.Signal))
		case <-orphaned:
			orphaned = nil
			s.endSilently(proc.StatusSignal + int(unix.SIGTERM))
		case <-s.grace.timer:
			s.endGrace(message.Kill, fmt.Sprintf("killed what was still running after %v (the grace setting)", s.Job.Settings.Grace))
		case <-timeout:
			s.interrupt(proc.StatusTimeout, unix.SIGTERM, fmt.Sprintf("the job reached its time limit of %v", s.Job.Settings.Timeout))
		case <-s.leftovers:
			s.reasons = append(s.reasons, "ended processes that the ranks had left running")
			s.end(message.Terminate)
		case <-s.nextSample:
			s.requestSamples()
		case <-s.snapshot.timer:
			s.showSnapshot()
		case <-s.crash.gathering:
			s.snapshotCrash()
		case <-s.partition.gathering:
			s.probeHosts()
		case <-s.unanswered:
			s.dropUnanswered()
		case <-s.deadline:
			return s.status
		case complete := <-written:
			if !complete && s.status == 0 {
				return proc.StatusFailed
			}
			return s.status
		}
		if len(s.running) == 0 {
			s.endGrace(message.Kill, "")
		}
		over := len(s.unfinished) == 0 || s.ending && s.store == nil
		if over && written == nil && !s.snapshot.delaysExit() {
			written = make(chan bool, 1)
			events = nil
			s.unanswered = nil
			s.reasons = append(s.reasons, s.crash.lines...)
			s.countFindings()
			s.countSurvivors()
			go s.finish(s.outcome, written)
		}
	}
}

// finish writes the last output, and then says whether all of it could be written.
// It may block for as long as nobody reads, so it runs beside Run, which still acts on signals.
func (s *Supervisor) finish(o outcome, written chan<- bool) {
	s.Console.Wait()
	complete := s.writeRecords(o)
	if s.Parent != nil {
		// Parents that have had the signal too keep their grace period.
		s.Parent.SetOutcome(o.reasons, o.endedEarly && !s.grace.toGroup, s.allDied())
		o.reasons = nil
	}
	complete = s.Console.Finish(o.reasons) && complete
	if s.remote != nil {
		s.remote.Close()
	}
	written <- complete
}

func (s *Supervisor) handle(host int, event any) {
	if s.survival.lost[host] {
		return
	}
	switch e := event.(type) {
	case message.AllExited:
		delete(s.running, host)
		if len(s.running) == 0 {
			s.ending = true
			s.leftovers = nil
		}
	case message.Finished:
		delete(s.unfinished, host)
	case message.Exited:
		s.handleGDBExit(e)
		s.handleExit(e)
	case message.Survivable:
		s.survival.begun = true
	case message.Died:
		s.handleDied(e)
	case message.Idle:
		s.handleIdle(e)
	case message.FenceIn:
		s.handleFenceIn(e)
	case hang.CrashReport:
		s.handleCrashReport(e)
	case message.Unreachable:
		s.handleUnreachable(e)
	case message.ProbeReply:
		s.endProbe(host)
	case message.Initializing:
		s.handleInitializing(host, e)
	case message.Signalled:
		s.handleHostSignal(host, e)
	case message.GraceStatus:
		s.handleGraceStatus(host, e)
	case message.Request:
		s.handleRequest(host, e)
	case message.SpawnClosed:
		s.handleSpawnClosed(parentConn{host, e.Conn})
	case record.Rank:
		s.records = append(s.records, e)
	case hang.Stalled:
		s.handleStalled(host, e)
	case hang.SampleReply:
		s.handleSample(host, e)
	case hang.SnapshotReply:
		s.handleSnapshot(host, e)
	case hang.Crashed:
		s.handleCrash(e)
	case StacksRequest:
		s.handleStacksRequest(e)
	case message.Ready, message.Bindings, message.Output, message.InputAck, message.TimeReply, message.Lost:
		s.handleRemote(host, event)
		return
	default:
		if s.live() {
			s.handleWhileLive(host, event)
		}
	}
	if s.live() && s.store != nil {
		s.checkBarrier()
	}
}
