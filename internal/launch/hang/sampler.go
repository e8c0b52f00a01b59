package hang

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/profile/source"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
	"github.com/tutti-mpi/tutti/internal/stack"
)

const (
	pollPeriod = 250 * time.Millisecond
	// stallPolls in a row must find no progress before the host counts as stalled.
	stallPolls = 4
	// libfabric may wake a rank on a timer, so a sample gives each rank settleTries milliseconds to go back to sleep.
	settleTries = 20
)

// Processes is what a Sampler needs to know from its agent. Ranks are those of the world.
type Processes interface {
	// Program returns a rank's MPI program, if one is running. It may be behind wrappers.
	Program(rank int) (p procfs.Process, running bool)
	// Exited reports whether a rank has ended.
	Exited(rank int) bool
	// Died reports whether it has done so in a way that the job outlives.
	Died(rank int) bool
	// Stage returns how far a rank has come with PMI, and whether it waits in MPI_Init for the others.
	Stage(rank int) (stage pmi.Stage, inInit bool)
	// Unpaused lists all processes of the job on this host, apart from those that the agent itself has stopped.
	Unpaused() []procfs.Process
}

// Sampler reads the wait records of one host's ranks. Goroutines may share it.
type Sampler struct {
	ranks     []int // by index on the host
	processes Processes
	sources   *source.Finder
	stacks    stack.Reader
	send      func(event any)

	mu       sync.Mutex
	records  *waitstate.Reader // nil while no program has shared them
	programs uint64            // how many have done so
	code     []source.Map      // by index; read early, since Ctrl-C may kill a rank before a snapshot is asked for
	codeFor  []uintptr         // by index: the last address that the map was read for
	crashes  map[int]crashOf   // by index
	held     []io.Closer       // the connections of the crashed ranks that wait for a snapshot

	tests         []testWatch   // by index
	meters        []meter       // by index
	lastComputing int           // the index of the rank that was last found computing
	othersTime    time.Duration // of CPU, used by the job's processes that are not ranks
}

// NewSampler returns a sampler that calls send with its messages for the supervisor.
func NewSampler(ranks []int, processes Processes, sources *source.Finder, send func(event any)) *Sampler {
	return &Sampler{ranks: ranks, processes: processes, sources: sources, stacks: stack.Reader{Sources: sources}, send: send, crashes: map[int]crashOf{}}
}

// Attach maps the wait records of the ranks' next MPI program, which start at an offset in its shared file,
// and closes the file. If that is nil, or is not for this host's ranks, the job goes without hang reports.
func (s *Sampler) Attach(file *os.File, offset, ranks int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer file.Close()
	s.detach()
	if file == nil || ranks != len(s.ranks) {
		return
	}
	s.records, _ = waitstate.NewReader(int(file.Fd()), offset, ranks)
	s.code, s.codeFor = make([]source.Map, ranks), make([]uintptr, ranks)
	s.tests, s.meters = make([]testWatch, ranks), make([]meter, ranks)
	s.programs++
	if s.programs == 1 {
		go s.poll()
	}
}

func (s *Sampler) detach() {
	if s.records != nil {
		s.records.Close()
		s.records = nil
	}
}

// read returns the wait record and the wait state of the rank at index i. The caller holds the lock.
func (s *Sampler) read(i int) (waitstate.Record, waitstate.State) {
	if s.records == nil {
		return waitstate.Record{}, waitstate.NoRecord
	}
	record, state := s.records.Read(i)
	if int(record.Rank) != s.ranks[i] {
		return waitstate.Record{}, waitstate.NoRecord
	}
	if state >= waitstate.Polling && record.Caller != s.codeFor[i] && !s.code[i].Has(record.Caller) {
		program, _ := s.processes.Program(s.ranks[i])
		s.code[i], s.codeFor[i] = source.MapOf(program.PID), record.Caller
	}
	return record, state
}

// poll tells the supervisor when the ranks stop making progress, and when they go on.
func (s *Sampler) poll() {
	var last Sample
	unchanged := 0
	for range time.Tick(pollPeriod) {
		s.askForRecords()
		now := s.sum(func(i int, _ *waitstate.Record, state waitstate.State) bool {
			return state >= waitstate.Waiting || s.polls(i, state)
		})
		if now.Quiet && now == last {
			unchanged++
			if unchanged == stallPolls {
				s.send(Stalled{true})
			}
		} else {
			if unchanged >= stallPolls {
				s.send(Stalled{false})
			}
			unchanged = 0
		}
		last = now
		s.detachIfFinished()
	}
}

// detachIfFinished lets the shared memory go if the MPI program has ended, and a wrapper goes on to other work.
func (s *Sampler) detachIfFinished() {
	s.mu.Lock()
	defer s.mu.Unlock()
	wrapped := false
	for _, rank := range s.ranks {
		if stage, _ := s.processes.Stage(rank); s.records == nil || stage != pmi.Finalized {
			return
		}
		if _, running := s.processes.Program(rank); running {
			return
		}
		wrapped = wrapped || !s.processes.Exited(rank)
	}
	if wrapped {
		s.detach()
	}
}

// Sample sends a SampleReply, which may take a second. It is stricter than poll, since the job may be ended because of it.
func (s *Sampler) Sample(request SampleRequest) {
	sample := s.sum(func(i int, record *waitstate.Record, state waitstate.State) bool {
		for try := 0; state == waitstate.Waiting && try < settleTries; try++ {
			time.Sleep(time.Millisecond)
			*record, state = s.read(i)
		}
		// Whoever has stopped a rank wants to look at it. If the program has gone, its wrapper goes on.
		program, running := s.processes.Program(s.ranks[i])
		return (state == waitstate.Blocked || s.polls(i, state)) && running && !program.Stopped()
	})
	if sample.Quiet {
		sample.Activity = s.findActivity()
	}
	s.send(SampleReply{request.Round, sample})
}

// sum adds up the wait records. The host is quiet if each rank has exited or is idle.
func (s *Sampler) sum(idle func(i int, record *waitstate.Record, state waitstate.State) bool) Sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	sum := Sample{Quiet: s.records != nil, Program: s.programs}
	for i, rank := range s.ranks {
		if s.processes.Died(rank) { // the survivors take their packets to and from it off their own counts
			continue
		}
		record, state := s.read(i)
		if !s.processes.Exited(rank) {
			sum.AnyAlive = sum.AnyAlive || !record.Leaving // if all are, the launcher is about to let them go
			sum.Quiet = sum.Quiet && idle(i, &record, state)
		}
		sum.Progress += record.Progress
		sum.Sent += record.Sent
		sum.Received += record.Received
	}
	return sum
}
