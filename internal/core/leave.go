package core

import "github.com/tutti-mpi/tutti/internal/bootstrap"

// How a rank leaves its job after its last session, and comes back for a later one. The caller holds the Process's mu.

// leaveJob finishes core's own collectives, and closes the rank's connections. together says that all ranks are known to
// be finalizing.
func (p *Process) leaveJob(together bool) error {
	err := p.Locked(func() error {
		for _, a := range p.agreements { // others may need this rank to pass them on
			if err := p.waitForAgreement(a); err != nil {
				return err
			}
		}
		if err := p.WaitUntil(func() bool { return p.Engine.Exchanges() == 0 }); err != nil {
			return err
		}
		return p.resolveAllArrivals()
	})
	if err != nil {
		return err
	}
	if err := p.beginIdleness(); err != nil {
		return err
	}
	fenced := p.announcer != nil && p.mayBeAsked()
	return p.Locked(func() error {
		defer p.stopCounters()
		p.reportAlgorithms()
		return p.Engine.Net.CloseAll(together, fenced)
	})
}

// finalizeState says what has become of the launcher's Finalize.
type finalizeState int

const (
	finalizeNotSent   finalizeState = iota
	finalizePostponed               // until the process exits
	finalizeSent
)

// finalizeLauncher tells the launcher that the rank may exit, now or when it does. together is as in leaveJob.
func (p *Process) finalizeLauncher(together bool) error {
	if p.finalize != finalizeNotSent {
		return nil
	}
	// A later session may need addresses, which some launchers no longer give out once a rank has finalized.
	// Nor does a launcher announce the death of such a rank.
	postpone := (!together || p.stopAnswering != nil) && (p.announcer != nil || !p.placement.PrefetchAddresses()) && p.finalizeAtExit != nil
	p.placement.Finish()
	if postpone && p.finalizeAtExit() {
		p.finalize = finalizePostponed
		return nil
	}
	p.finalize = finalizeSent
	return p.Launcher.Finalize()
}

// rejoinJob is for a session that follows the end of the last one. The rank's peers need it again, and it them.
func (p *Process) rejoinJob() {
	if supervisor, ok := p.Launcher.(bootstrap.Supervisor); ok && p.finalize == finalizeSent && supervisor.SameVersion() {
		p.finalize = finalizeNotSent
		_ = supervisor.Resume() // without its launcher the rank is about to be ended
	}
	p.endIdleness()
	p.unlessHalted(p.Engine.Net.Reopen)
}
