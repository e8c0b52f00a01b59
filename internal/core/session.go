package core

import (
	"context"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/group"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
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
	Buffer      SendBuffer
}

// NewSession starts a session.
func (p *Process) NewSession() *Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sessions++
	return &Session{p: p}
}

// NewWorld starts the session that has the predefined communicators. A process has at most one.
func (p *Process) NewWorld() *Session {
	s := p.NewSession()
	s.World, s.Self = p.newComm(worldContext, p.worldGroup()), p.newComm(selfContext, p.selfGroup())
	p.place.WatchNextNode()
	return s
}

func (p *Process) worldGroup() *group.Group {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.world == nil {
		peers := make([]int32, p.size)
		for i := range peers {
			peers[i] = int32(i)
		}
		p.world = group.New(peers)
	}
	return p.world
}

func (p *Process) selfGroup() *group.Group { return group.New([]int32{p.Peer()}) }

// Peer returns how groups name this process.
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
	if err := s.serveGuests(); err != nil {
		return err
	}
	if err := s.settle(caller); err != nil {
		return err
	}
	if s.World != nil {
		if err := p.vacateForSessions(caller); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sessions--
	if p.sessions > 0 {
		return nil
	}
	if err := p.depart(s.World != nil); err != nil {
		return err
	}
	if err := p.closeOutside(); err != nil || p.departed {
		return err
	}
	p.departed = true
	stay := s.World == nil && !p.place.Remember() && p.finalizeAtExit != nil
	p.place.Finish()
	if stay && p.finalizeAtExit(p.Launcher) {
		return nil
	}
	return p.Launcher.Finalize()
}

func (p *Process) depart(together bool) error {
	if err := p.Engine.Enter(); err != nil {
		return err
	}
	defer p.Engine.Unlock()
	for _, a := range p.agreements { // others may need this rank to pass them on
		if err := p.conclude(a); err != nil {
			return err
		}
	}
	if err := p.settleJournals(); err != nil {
		return err
	}
	defer p.closeLedger()
	p.reportAlgorithms()
	return p.Engine.Net.CloseAll(together)
}

// settle finishes the transfers that the program has freed, and so cannot wait for.
func (s *Session) settle(caller uintptr) error {
	if s.p.checker != nil {
		return s.settleChecked(caller)
	}
	if s.World == nil {
		return s.finishTransfers(true)
	}
	// In a context of their own, the barriers match no collective that the other ranks are still in.
	all := s.p.newComm(engine.FinalContext, s.World.group)
	all.shelves, all.spread = shelvesNone, s.World.spread
	// After the first barrier every message has been sent, and some may never be
	// received. In the second, senders serve the receives that have matched.
	if err := all.Barrier(caller); err != nil {
		return err
	}
	if err := s.finishTransfers(false); err != nil {
		return err
	}
	return all.Barrier(caller)
}

func (s *Session) finishTransfers(sends bool) error {
	p, e := s.p, s.p.Engine
	p.mu.Lock()
	last := p.sessions == 1
	p.mu.Unlock()
	if err := e.Enter(); err != nil {
		return err
	}
	defer e.Unlock()
	err := e.Progress()
	if err == nil && sends {
		err = p.drain(func(b bufferedSend) bool { return last || b.session == s }, 0)
	}
	// A receive that the program has freed must get its message before the process may exit.
	receives := sends && last
	if err == nil {
		_, err = p.until(context.Background(), true, func() bool {
			return e.Incoming() == 0 && (!sends || e.FreedSends() == 0) && (!receives || e.FreedReceives() == 0)
		})
	}
	return err
}
