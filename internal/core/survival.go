package core

import (
	"context"

	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/agree"
)

// What a rank of a fault-tolerant job needs of its launcher.

// chooseAnnouncer returns the launcher that is to announce deaths, or nil if the job needs none.
// It fails if the job is to be fault-tolerant, and cannot be.
func (p *Process) chooseAnnouncer() (bootstrap.Supervisor, error) {
	if !p.Settings.FaultTolerance {
		return nil, nil
	}
	if err := p.Settings.CheckFaultTolerance(p.size); err != nil {
		return nil, err
	}
	_, alone := p.Launcher.(*bootstrap.Singleton)
	supervisor, supervised := p.Launcher.(bootstrap.Supervisor)
	switch {
	case alone:
		return nil, nil
	case !supervised:
		return nil, fault.New(fault.Other, "fault_tolerance needs Tutti's mpirun, since no other launcher tells the ranks of a death")
	case !supervisor.SameVersion():
		return nil, fault.New(fault.Other, "fault_tolerance needs an mpirun of the same version of Tutti as the program")
	case !supervisor.FaultTolerant():
		return nil, fault.New(fault.Other, "this rank has fault_tolerance on, and its mpirun has not: give that --with-ft ulfm")
	}
	return supervisor, nil
}

// A rank that has decided in an agreement may be asked for the decision after a death, and one that knows other worlds may be
// asked about a lost connection. So it must stay until the others can need it no more, which only the launcher can tell it.

func (p *Process) mayBeAsked() bool { return p.hasAgreed.Load() || p.knowsOtherWorlds() }

func (p *Process) knowsOtherWorlds() bool { return p.Worlds != nil && p.Worlds.Active() }

// awaitSurvivors is a barrier of MPI_Finalize's that deaths do not fail. In it the ranks learn whether any has another session.
func (s *Session) awaitSurvivors(all *Comm, caller uintptr) error {
	own, outlasted := agree.Neutral(), false
	if !s.isLast() {
		own.Flags[0] = 0
	}
	err := s.p.waitForDecision(all.startDeciding(own, caller, func(d decision) error {
		outlasted = d.Flags[0] == 0
		return nil
	}))
	s.p.mu.Lock()
	defer s.p.mu.Unlock()
	s.p.outlasted = outlasted
	return err
}

// passFinalFence is MPI_Finalize's last barrier. After it no rank is in a call on MPI_Init's communicators.
func (p *Process) passFinalFence() error {
	ticket := p.tickets.Add(1)
	if err := p.announcer.EnterFence(pmi.FinalFence, ticket); err != nil {
		return err
	}
	return p.Engine.AwaitFence(ticket)
}

// beginIdleness is called at the end of the last session. Other ranks may still be at work on its communicators, unless it
// was MPI_Init's. Even then a rank that has kept a session may ask about another world. They may also need this rank in a
// new session, so it returns to the program, and answers them in the background. Its process cannot exit until no rank has a session.
func (p *Process) beginIdleness() error {
	if p.announcer == nil {
		return nil
	}
	p.idle = true
	if !p.usedSessions && (!p.outlasted || !p.knowsOtherWorlds()) { // the launcher's Finalize follows
		return nil
	}
	if !p.mayBeAsked() {
		return p.announcer.SetIdle(true)
	}
	ticket := p.tickets.Add(1)
	if err := p.announcer.EnterFence(pmi.IdleFence, ticket); err != nil {
		return err
	}
	p.Engine.AllowOverlap()
	var ctx context.Context
	ctx, p.stopAnswering = context.WithCancel(context.Background())
	if p.holdExit == nil { // the binding has no further session, so its finalize can wait
		p.idleHolds.Go(func() { p.Engine.AnswerUntilFence(ctx, ticket, func() bool { return true }) })
		return nil
	}
	waiting, release := p.holdExit()
	go func() {
		defer release()
		p.Engine.AnswerUntilFence(ctx, ticket, waiting)
	}()
	return nil
}

// endIdleness undoes beginIdleness, for a new session.
func (p *Process) endIdleness() {
	if p.stopAnswering != nil {
		p.stopAnswering()
		p.stopAnswering = nil
	}
	if p.idle {
		p.idle = false
		_ = p.announcer.SetIdle(false) // without its launcher the rank is about to be ended
	}
}
