package hang

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
	"github.com/tutti-mpi/tutti/internal/stack"
)

const (
	// capturers is how many ranks are looked at at once. Each takes a thread or two of the agent's.
	capturers = 2
	// maxCandidates is how many running threads of a rank in Go are looked at, since some may be the runtime's.
	maxCandidates = 8
)

// captureStacks captures the stack of each rank that has a process.
func (s *Sampler) captureStacks(states []rankState) {
	s.askToHold(states)
	deadline := time.Now().Add(maxTestGap)
	var next atomic.Int64
	var all sync.WaitGroup
	for range capturers {
		all.Go(func() {
			for i := int(next.Add(1) - 1); i < len(states); i = int(next.Add(1) - 1) {
				s.capture(i, &states[i], deadline)
			}
		})
	}
	all.Wait()
}

// capture chooses one thread of the rank at index i: the one in its wait record's call, or else one that runs, or else the first.
// A rank that polls has until the deadline to come to a test.
func (s *Sampler) capture(i int, r *rankState, deadline time.Time) {
	if r.Polls {
		defer s.release(i)
		s.awaitHold(i, r, deadline)
	}
	if r.PID == 0 || r.State == HasCrashed || r.record.Leaving {
		return
	}
	p := s.stacks.Open(r.program)
	defer p.Close()
	if r.State == InCall {
		if r.captureCall(p) || !s.hasMoved(i, &r.record) {
			return
		}
		r.State = Running
	}
	for _, id := range programThreads(p.Process) {
		if t, _ := p.Process.Thread(id); t.Call == procfs.Running && (r.traces == nil || r.record.Goroutines && len(r.traces) < maxCandidates) {
			r.traces = append(r.traces, p.Thread(id))
		}
	}
	if r.traces == nil {
		r.traces = append(r.traces, p.Thread(p.PID))
	}
}

// captureCall reports whether it has found the stack of the call in the wait record.
func (r *rankState) captureCall(p *stack.Process) bool {
	if r.record.Goroutines {
		r.Stack = p.OfGoRank(&r.record)
		return true
	}
	for _, id := range programThreads(p.Process) {
		if t := p.Thread(id); t.Has(r.record.Caller) {
			r.traces = append(r.traces, t)
			return true
		}
	}
	return false
}

// hasMoved reports whether the rank at index i has left the wait that a record describes.
func (s *Sampler) hasMoved(i int, record *waitstate.Record) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, state := s.read(i)
	return state != waitstate.NoRecord && (state < waitstate.Polling || now.Progress != record.Progress)
}

// programThreads lists the threads of a process that are not Tutti's, the first thread first.
func programThreads(p procfs.Process) []int {
	others := slices.DeleteFunc(p.ThreadIDs(), func(id int) bool { return id == p.PID || strings.HasPrefix(p.ThreadName(id), "tutti/") })
	return append([]int{p.PID}, others...)
}

// findStack finds the source lines of what has been captured.
func (r *rankState) findStack() {
	if r.crash != nil {
		r.Crash = r.crash.Report()
		r.Stack, r.Crash.Stack = r.Crash.Stack, nil
	}
	for _, t := range r.traces {
		if len(r.Stack) == 0 {
			r.Stack = t.Stack()
		}
	}
}
