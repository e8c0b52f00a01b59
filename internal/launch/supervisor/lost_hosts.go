package supervisor

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

// A fault-tolerant job goes on without a host whose link has ended. Nothing more is taken from that host, and its
// agent, if it still runs, kills the ranks when it finds the link ended too.

// goOnWithout declares a lost host's ranks dead, and stops waiting for anything from it. what is the line for the user.
func (s *Supervisor) goOnWithout(host int, what string) {
	v, ranks := &s.survival, s.ranks.RanksByHost()[host]
	v.lost[host] = true
	maps.DeleteFunc(s.spawned.running, func(conn parentConn, _ int) bool { return conn.host == host })
	if dying := slices.DeleteFunc(slices.Clone(ranks), func(rank int) bool { return !v.isActive(rank) }); len(dying) > 0 {
		s.declareDead(dying...)
	}
	if s.unfinished[host] {
		s.reportDeaths(proc.StatusFailed, what)
	}
	delete(s.unfinished, host)
	delete(s.running, host)
	for _, rank := range ranks {
		s.exited[rank] = pmi.Initialized
		if !v.dead[rank] {
			s.store.RankExited(rank) // the others may be starting a wrapper's next program
			s.declareMissed(rank)
		}
	}
	s.awaitLeftovers()

	s.grace.answered[host] = true
	s.endProbe(host)
	s.endSnapshotOf(host)
	if len(ranks) > 0 {
		s.detector.Forget(host)
		s.requestSamples()
	}
}

// outliveSignal takes a termination signal that has come to another host than mpirun's, as when that one is shut down.
// Its ranks get their grace period, and the job goes on. It reports false if the signal is to end the job.
func (s *Supervisor) outliveSignal(host int, e message.Signalled) bool {
	v := &s.survival
	if !v.begun || s.ending || s.remote == nil || host == s.remote.StdinHost {
		return false
	}
	if v.signalled[host] {
		return true
	}
	v.signalled[host] = true
	if !slices.ContainsFunc(slices.Collect(maps.Keys(s.running)), func(other int) bool { return !v.signalled[other] }) {
		return false // a batch system is ending the job
	}
	s.printNow(fmt.Sprintf("%s got %s; its ranks have %v to end", s.hostName(host), proc.SignalName(e.Signal), s.Job.Settings.Grace))
	s.excludeHost(host)
	s.Send(host, message.Interrupt{Signal: e.Signal}) // its agent kills what outlasts the grace period
	return true
}
