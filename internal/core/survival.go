package core

import (
	"context"
	"time"

	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/fault"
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

func (p *Process) mayBeAsked() bool {
	return p.hasAgreed.Load() || p.Worlds != nil && p.Worlds.Active()
}

// passFinalFence is MPI_Finalize's last barrier. After it no rank is in a call on MPI_Init's communicators.
func (p *Process) passFinalFence() error {
	ticket := p.tickets.Add(1)
	if err := p.announcer.EnterFence(pmi.FinalFence, ticket); err != nil {
		return err
	}
	return p.Engine.AwaitFence(ticket)
}

// maxIdlePause is how long a rank that has long had no session may take to answer, and to exit once it may.
const maxIdlePause = 50 * time.Millisecond

// beginIdleness is called at the end of the last session. If any was not MPI_Init's, other ranks may still be at work on its
// communicators. They may also need this rank in a new session, so the rank returns to the program, and answers them in the
// background. Its process cannot exit until no rank has a session.
func (p *Process) beginIdleness() error {
	if p.announcer == nil {
		return nil
	}
	p.idle = true
	if !p.usedSessions { // the launcher's Finalize follows
		return nil
	}
	if p.holdExit == nil || !p.mayBeAsked() {
		return p.announcer.SetIdle(true)
	}
	ticket := p.tickets.Add(1)
	if err := p.announcer.EnterFence(pmi.IdleFence, ticket); err != nil {
		return err
	}
	p.Engine.AllowOverlap()
	var ctx context.Context
	ctx, p.stopAnswering = context.WithCancel(context.Background())
	release := p.holdExit()
	go func() {
		defer release()
		for pause := time.Millisecond; ctx.Err() == nil && !p.Engine.PollForFence(ticket); pause = min(2*pause, maxIdlePause) {
			time.Sleep(pause)
		}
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
