package hang

import (
	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/profile/source"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// The messages by which the supervisor collects a Snapshot.
type (
	// SnapshotRequest asks a host where its ranks are. It gets two replies.
	SnapshotRequest struct{ Round int }
	// SnapshotReply is one host's part of a Snapshot.
	SnapshotReply struct {
		Round int
		Ranks []Rank
		Final bool // this is the second reply, which has the source lines
	}
)

// rankState is a copy of all that is needed to describe a rank, even after it has ended.
type rankState struct {
	Rank
	record    waitstate.Record
	code      source.Map
	commNames map[uint64]string // by context
}

// Snapshot replies before it returns, since the supervisor's next command may end the ranks. A second
// reply adds the source lines, because finding them in a large program may take longer than the supervisor waits.
func (s *Sampler) Snapshot(request SnapshotRequest) {
	states := s.copyStates()
	reply := func(final bool) {
		r := SnapshotReply{Round: request.Round, Final: final}
		for _, state := range states {
			if state.State == Blocked {
				state.describe(&state.record, state.commNames, func(addr uintptr) string {
					if !final || !state.code.Has(addr) {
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
	go reply(true)
}

func (s *Sampler) copyStates() []rankState {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]rankState, len(s.ranks))
	for i, rank := range s.ranks {
		record, wait := s.read(i)
		r := rankState{Rank: Rank{Number: rank}, record: record}
		switch stage, inInit := s.processes.Stage(rank); {
		case stage == pmi.Uninitialized:
			r.State = BeforeInit
		case inInit:
			r.State = InInit
		case wait >= waitstate.Waiting:
			r.State = Blocked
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
		default:
			r.State = Running
		}
		program, _ := s.processes.Program(rank)
		r.Stopped = wait != waitstate.NoRecord && program.Stopped()
		all[i] = r
	}
	return all
}
