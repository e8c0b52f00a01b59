package core

import (
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/match"
)

// The process sets.
const (
	WorldSet = "mpi://WORLD"
	SelfSet  = "mpi://SELF"
)

// ProcessSets lists the sets that a session can make a group of.
var ProcessSets = []string{WorldSet, SelfSet}

// ProcessSet returns the set that a name stands for in any case, or "".
func ProcessSet(name string) string {
	for _, set := range ProcessSets {
		if strings.EqualFold(set, name) {
			return set
		}
	}
	return ""
}

// Session is one use of a process, from MPI_Init or MPI_Session_init until its finalize.
type Session struct {
	p *Process
	// World and Self are set in the session that MPI_Init makes.
	World, Self *Comm
	Buffer      engine.BufferOwner
	// The kinds of memory that the program has requested, and has asserted for all that comes from the session. Each is nil if it has not.
	RequestedKinds, AssertedKinds *string
}

// NewSession starts a session.
func (p *Process) NewSession() *Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sessions++; p.sessions == 1 {
		p.rejoinJob()
	}
	p.lastBuffer = max(p.lastBuffer, engine.ProcessBuffer) + 2
	return &Session{p: p, Buffer: p.lastBuffer}
}

// NewWorld starts the session that has the predefined communicators. A process has at most one.
func (p *Process) NewWorld() *Session {
	s := p.NewSession()
	s.World, s.Self = p.newComm(worldContext, p.worldGroup()), p.newComm(selfContext, p.selfGroup())
	p.placement.MonitorNextNode()
	return s
}

func (p *Process) worldGroup() *group.Group {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.world == nil {
		p.world = group.New(group.Consecutive[int32](0, p.size))
	}
	return p.world
}

func (p *Process) selfGroup() *group.Group { return group.New([]int32{p.Peer()}) }

// Peer returns the number by which groups refer to this process.
func (p *Process) Peer() int32 { return int32(p.rank) }

// Group returns the group of a process set.
func (s *Session) Group(set string) (*group.Group, error) {
	switch ProcessSet(set) {
	case WorldSet:
		return s.p.worldGroup(), nil
	case SelfSet:
		return s.p.selfGroup(), nil
	}
	return nil, fault.New(fault.Arg, "no process set is named %q; there are %q", set, ProcessSets)
}

// Finalize ends the session once no peer needs this rank for what it has sent.
// After the last one the process may exit.
func (s *Session) Finalize(caller uintptr) error {
	p := s.p
	if s.World != nil { // any other session finishes all its sends in quiesce
		if err := p.finishDynamicSends(); err != nil {
			return err
		}
	}
	if err := s.quiesce(caller); err != nil {
		return err
	}
	if s.World != nil {
		if err := p.flushSessionSends(caller); err != nil {
			return err
		}
	} else if err := p.DropBuffer(s.Buffer, caller); err != nil {
		return err
	}
	p.Engine.Devices.EndMappings()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sessions--
	p.usedSessions = p.usedSessions || s.World == nil
	if p.sessions > 0 {
		return nil
	}
	if err := p.leaveJob(s.World != nil); err != nil {
		return err
	}
	if p.Worlds != nil {
		if err := p.Worlds.Close(); err != nil {
			return err
		}
	}
	p.idleHolds.Wait()
	return p.finalizeLauncher(s.World != nil)
}

// quiesce finishes the transfers that the program has freed, and so cannot wait for.
func (s *Session) quiesce(caller uintptr) error {
	if s.p.Checker != nil {
		return s.p.Checker.Finalize(s, s.isLast(), caller)
	}
	if s.World == nil {
		return s.FinishTransfers(true)
	}
	// In a context of their own, the barriers match no collective that the other ranks are still in.
	all := s.p.newComm(match.FinalContext, s.World.group)
	all.segments = segmentsNever
	all.planner = s.World.planner
	all.unregistering.Stop() // the others may ask for its last decision until all have finalized
	barrier := all.Barrier
	if s.p.Engine.FaultTolerant {
		barrier = func(caller uintptr) error { return s.awaitSurvivors(all, caller) }
	}
	// After the first barrier every message has been sent, and some may never be
	// received. In the second, senders serve the receives that have matched.
	if err := barrier(caller); err != nil {
		return err
	}
	if err := s.FinishTransfers(false); err != nil {
		return err
	}
	if s.p.announcer != nil {
		return s.p.passFinalFence()
	}
	return barrier(caller)
}

func (s *Session) isLast() bool {
	s.p.mu.Lock()
	defer s.p.mu.Unlock()
	return s.p.sessions == 1
}

// FinishTransfers waits for the receives that have matched. With sends it also waits for the session's buffered
// sends, and for the transfers that the program has freed.
func (s *Session) FinishTransfers(sends bool) error {
	p, e, last := s.p, s.p.Engine, s.isLast()
	return p.Locked(func() error {
		err := e.Progress()
		if err == nil && sends {
			err = p.drain(func(b *engine.BufferedSend) bool { return last || b.Session == s.Buffer }, 0)
		}
		// A receive that the program has freed must get its message before the process may exit.
		receives := sends && last
		if err == nil {
			err = p.WaitUntil(func() bool {
				return e.Incoming() == 0 && (!sends || e.FreedSends() == 0) && (!receives || e.FreedReceives() == 0)
			})
		}
		return err
	})
}
