package hang

import (
	"fmt"
	"os"
	"time"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

const (
	// queryLimit is how long ranks have to answer a query about their timers. One that does not counts as active.
	queryLimit = time.Second
	queryPoll  = 2 * time.Millisecond
)

// findActivity inspects every thread of every process of the job on this host.
// Then it queries the ranks, since only a process itself can tell whether its timers are armed.
func (s *Sampler) findActivity() Activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.records == nil {
		return Activity{What: "a rank has finished with MPI"}
	}
	agent, _ := procfs.Find(os.Getpid())
	in := inspector{outside: agent.Files()}
	ofRank := func(i int, what string) Activity { return Activity{What: fmt.Sprintf("rank %d %s", s.ranks[i], what)} }

	isRank := map[int]bool{}    // by process ID
	timers := map[int][]int32{} // by index
	for i, rank := range s.ranks {
		if s.processes.Exited(rank) {
			continue
		}
		program, _ := s.processes.Program(rank)
		record, _ := s.read(i)
		what := in.rank(program, &record)
		if record.Goroutines && what == hasTimer {
			for other := range s.ranks { // the timer may have been stopped, which Go's runtime notices when a query wakes it
				s.records.Inquire(other, nil)
			}
		}
		if what != "" {
			return ofRank(i, what)
		}
		ids, err := program.Timers()
		if err != nil || len(ids) > waitstate.MaxTimers {
			return ofRank(i, cannotInspect)
		}
		isRank[program.PID] = true
		timers[i] = ids
	}
	for _, p := range s.processes.Unpaused() {
		if isRank[p.PID] || !p.Alive() {
			continue
		}
		what := in.other(p)
		if what != "" {
			return Activity{What: fmt.Sprintf("process %d (%s) %s", p.PID, fault.Printable(p.Name()), what)}
		}
	}

	for i, ids := range timers {
		s.records.Inquire(i, ids)
	}
	deadline := time.Now().Add(queryLimit)
	for i := range s.ranks {
		if _, queried := timers[i]; !queried {
			continue
		}
		if what := s.awaitAnswer(i, deadline); what != "" {
			return ofRank(i, what)
		}
	}
	return Activity{Switches: in.switches}
}

// awaitAnswer waits for the rank at index i to answer its query, and returns what it says might still act, or "".
func (s *Sampler) awaitAnswer(i int, deadline time.Time) string {
	for {
		switch answer, answered := s.records.Activity(i); {
		case answer.TimerArmed:
			return hasTimer
		case answer.GoroutineActive:
			return hasGoroutine
		case answered:
			return ""
		case time.Now().After(deadline):
			return cannotInspect
		}
		time.Sleep(queryPoll)
	}
}
