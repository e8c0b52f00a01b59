package hang

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/crash"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/profile/source"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
	"github.com/tutti-mpi/tutti/internal/stack"
)

// State is roughly what a rank is doing.
type State int

// The states. Those from InInit on are known from the rank itself.
const (
	NoReply State = iota // its host has not answered
	BeforeInit
	Unknown // it writes no wait records
	InInit
	Running
	InCall
	Finalized
	HasCrashed
	Ended // without MPI_Finalize
	Dead  // likewise, and the job has gone on
)

// Rank is where one rank is.
type Rank struct {
	Number  int
	OnHost  string // such as " on node07", or empty
	State   State
	Stopped bool
	Host    string       // its name, even in a job on one host
	PID     int          // of its MPI program, or 0
	Stack   stack.Stack  // or empty, if it could not be read
	Crash   crash.Report // without its stack

	// If it is blocked, or polls:
	Polls       bool
	Failure     string // its How, if the rank has one
	Call, Place string
	Waits       []Wait // the transfers that it waits for
	Members     []int  // the ranks that it waits for in a collective
	Comm        string // the collective's
	More        bool   // it waits for more than its wait record has room for
}

// Wait is a transfer that a rank waits for.
type Wait struct {
	Kind       waitstate.Kind
	Peer, Rank int // in the world and in the communicator; negative for any
	Tag        int
	Comm       string
	Bytes      int
	Started    string // the source line that started it, if that is not the call's
	Near       string // how an unexpected message from the peer differs, such as "with tag 8"
}

// describe fills in a blocked rank from its wait record, given a way to find source lines.
func (r *rankState) describe(find func(addr uintptr) string) {
	record, names := &r.record, r.commNames
	r.Call = fault.Printable(record.Call.String())
	r.Place = cmp.Or(fault.Printable(record.CallPlace()), find(record.Caller))
	if callers := r.Stack.WithoutCall(); r.Place == "" && len(callers) > 0 {
		r.Place = callers[0].Where()
	}
	if r.Place == "" && record.Exit.Begun && stack.InPython(r.code, record.Caller) {
		r.Place = stack.PythonExit
	}
	r.More = record.Count > len(record.Awaited)
	for _, a := range record.Awaited[:max(0, min(record.Count, len(record.Awaited)))] {
		comm := commName(a.Context, names)
		if a.Kind == waitstate.InCollective {
			r.Members = append(r.Members, int(a.Peer))
			r.Comm = cmp.Or(r.Comm, comm)
			continue
		}
		w := Wait{Kind: a.Kind, Peer: int(a.Peer), Rank: int(a.Rank), Tag: int(a.Tag), Comm: comm, Bytes: a.Bytes}
		if a.Caller != record.Caller {
			w.Started = find(a.Caller)
		}
		if a.Near && a.NearContext == a.Context {
			w.Near = fmt.Sprint("with tag ", a.NearTag)
		} else if a.Near {
			w.Near = "on " + cmp.Or(commName(a.NearContext, names), "another communicator")
		}
		r.Waits = append(r.Waits, w)
	}
}

// commName returns the text for a communicator, or "" if it is internal to Tutti.
func commName(context uint64, names map[uint64]string) string {
	switch name := strings.TrimRight(names[context], " "); {
	case name != "":
		return `"` + fault.Printable(name) + `"`
	case context == match.WorldContext:
		return "MPI_COMM_WORLD"
	case context == match.SelfContext:
		return "MPI_COMM_SELF"
	}
	if maker, count, made := match.Origin(context); made {
		return fmt.Sprintf("communicator %d.%d", maker, count)
	}
	return ""
}

// The messages by which the supervisor collects a Snapshot.
type (
	// SnapshotRequest asks a host where its ranks are. It gets two replies.
	SnapshotRequest struct {
		Round int
		// Hold is how long the host may put off the supervisor's next command, which ends the ranks, to capture their stacks.
		Hold time.Duration
		// Polling says that the job does nothing else, so a rank that makes tests is to be shown as waiting in one.
		Polling bool
	}
	// SnapshotReply is one host's part of a Snapshot.
	SnapshotReply struct {
		Round int
		Ranks []Rank
		Final bool // this is the second reply, which has the stacks and source lines
	}
)

// rankState is a copy of all that is needed to describe a rank, even after it has ended.
type rankState struct {
	Rank
	program   procfs.Process
	record    waitstate.Record
	code      source.Map
	commNames map[uint64]string // by context
	traces    []stack.Trace     // the first that has frames of the user's counts
	crash     *crash.Crash      // or nil
}

// Snapshot replies before it returns, since the supervisor's next command may end the ranks. A second reply adds the
// stacks and source lines, because finding them in a large program may take longer than the supervisor waits.
func (s *Sampler) Snapshot(request SnapshotRequest) {
	states := s.copyStates(request.Polling)
	reply := func(final bool) {
		r := SnapshotReply{Round: request.Round, Final: final}
		for _, state := range states {
			if final {
				state.findStack()
			}
			if state.State == InCall {
				state.describe(func(addr uintptr) string {
					if !final || !state.code.Has(addr) || stack.InPython(state.code, addr) { // only a stack has Python's line
						return ""
					}
					return fault.Printable(s.sources.Find(state.code, addr).String())
				})
			}
			r.Ranks = append(r.Ranks, state.Rank)
		}
		s.send(r)
	}
	reply(false)
	captured := make(chan struct{})
	go func() {
		s.captureStacks(states)
		close(captured)
		s.releaseCrashed()
		reply(true)
	}()
	proc.Within(request.Hold, captured)
}

func (s *Sampler) copyStates(polling bool) []rankState {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]rankState, len(s.ranks))
	for i := range all {
		all[i] = s.copyState(i, polling)
	}
	return all
}

// copyState copies the rank at index i. polling is as in SnapshotRequest. The caller holds the lock.
func (s *Sampler) copyState(i int, polling bool) rankState {
	rank := s.ranks[i]
	record, wait := s.read(i)
	r := rankState{Rank: Rank{Number: rank}, record: record}
	program, running := s.processes.Program(rank)
	if running {
		r.program, r.PID = program, program.PID
	}
	switch stage, inInit := s.processes.Stage(rank); {
	case s.crashes[i].Crash != nil && (!running || s.crashes[i].pid == r.PID):
		r.State, r.crash, r.PID = HasCrashed, s.crashes[i].Crash, s.crashes[i].pid
		r.Crash.Signal = r.crash.Signal()
	case stage == pmi.Uninitialized:
		r.State = BeforeInit
	case inInit:
		r.State = InInit
	case record.Leaving:
		r.State = Finalized
	case wait >= waitstate.Waiting, polling && s.polls(i, wait):
		r.State, r.Polls, r.Failure = InCall, wait == waitstate.Polling, failureOf(rank, program, record.Exit).How
		r.code = s.code[i]
		r.commNames = map[uint64]string{}
		for _, a := range record.Awaited {
			r.commNames[a.Context] = s.records.Name(i, a.Context)
			r.commNames[a.NearContext] = s.records.Name(i, a.NearContext)
		}
	case stage == pmi.Finalized && s.programs > 0:
		r.State = Finalized
	case wait == waitstate.NoRecord:
		r.State = Unknown
	case !running && s.processes.Exited(rank):
		r.State = Ended
	default:
		r.State = Running
	}
	r.Stopped = wait != waitstate.NoRecord && program.Stopped()
	return r
}
