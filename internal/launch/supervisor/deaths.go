package supervisor

import (
	"cmp"
	"strings"

	"github.com/tutti-mpi/tutti/internal/launch/hang"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

// survival is what the supervisor of a fault-tolerant job knows of its ranks.
type survival struct {
	begun       bool // some rank has finished its start, so no host depends on another's
	dead        map[int]bool
	unnamed     map[int]bool   // the dead ranks whose line waits for their exit status
	outlived    map[int]bool   // the dead ranks that have not died of a signal to the whole job
	causes      map[int]string // by rank: why the supervisor has had it killed
	firstStatus int            // of a dead rank, or 0

	lost      map[int]bool // the hosts that the job has gone on without
	signalled map[int]bool // the hosts that have had a termination signal of their own

	finalized   map[int]bool
	resumed     bool  // a rank that had finalized has begun another session, or program
	missed      []int // the ranks that have failed after they had finalized, and have not been declared dead
	final, idle fence
}

func newSurvival() survival {
	return survival{
		dead: map[int]bool{}, unnamed: map[int]bool{}, outlived: map[int]bool{}, causes: map[int]string{},
		lost: map[int]bool{}, signalled: map[int]bool{},
		finalized: map[int]bool{}, final: newFence(), idle: newFence(),
	}
}

// isActive reports whether a rank has neither died nor finalized.
func (v *survival) isActive(rank int) bool { return !v.dead[rank] && !v.finalized[rank] }

func (s *Supervisor) handleDied(e message.Died) {
	s.declareDead(e.Rank)
	if e.Wrapped {
		s.nameDeath(e.Rank, proc.StatusFailed, "ended without calling MPI_Finalize")
	} else {
		s.survival.unnamed[e.Rank] = true
	}
}

// declareDead has every host announce some deaths.
func (s *Supervisor) declareDead(ranks ...int) {
	s.Send(message.AllHosts, message.Deaths{Ranks: ranks})
	for _, rank := range ranks {
		s.survival.dead[rank], s.survival.final.met[rank], s.survival.idle.met[rank] = true, true, true
		s.store.RankExited(rank)
		s.spawned.releaseSlot(rank)
	}
	s.checkFences()
}

// declareMissed takes ranks that have failed, or lost their host, after they had finalized. They count as dead only
// once some rank is at work again, since that one may need them.
func (s *Supervisor) declareMissed(ranks ...int) {
	v := &s.survival
	if v.missed = append(v.missed, ranks...); v.resumed && len(v.missed) > 0 {
		s.declareDead(v.missed...)
		v.missed = nil
	}
}

// handleDeadExit takes the exit of a dead rank's own process.
func (s *Supervisor) handleDeadExit(rank, status int, how string) {
	if !s.survival.unnamed[rank] {
		return
	}
	delete(s.survival.unnamed, rank)
	if status == 0 {
		status, how = proc.StatusFailed, "exited without calling MPI_Finalize"
	}
	s.nameDeath(rank, status, how)
}

func (s *Supervisor) nameDeath(rank, status int, how string) {
	s.survival.outlived[rank] = !s.interrupted
	s.reportDeaths(status, s.rankName(rank)+" "+cmp.Or(s.survival.causes[rank], how))
}

// reportDeaths prints the line for some deaths. status becomes the job's if they are its first, and no rank survives.
func (s *Supervisor) reportDeaths(status int, what string) {
	v := &s.survival
	v.firstStatus = cmp.Or(v.firstStatus, status)
	if s.interrupted { // the signal is the cause
		return
	}
	lines := strings.Split(what, "\n") // a starter's own words may follow
	if !s.ending && (len(v.dead) < len(s.ranks.Apps) || len(s.spawned.running) > 0 || s.Parent != nil) {
		lines[0] += "; the job goes on"
	}
	s.printNow(lines...)
}

// printNow prints lines while the job runs.
func (s *Supervisor) printNow(lines ...string) {
	if s.Parent != nil {
		lines[0] = s.Parent.Name() + ": " + lines[0]
	}
	s.Console.PrintAsync(lines...)
}

func (s *Supervisor) handleCrashReport(e hang.CrashReport) {
	e.Rank.OnHost = s.onHost(e.Rank.Number)
	s.printNow(hang.Snapshot{e.Rank}.Lines()...)
}

// killRank has a rank killed, and gives the words for its death.
func (s *Supervisor) killRank(rank int, cause string) {
	s.survival.causes[rank] = cause
	s.Send(s.ranks.Hosts[rank], message.KillRanks{Ranks: []int{rank}})
}

// allDied reports whether no rank has survived, in the job or in those that it has spawned.
func (s *Supervisor) allDied() bool {
	return s.survival.begun && len(s.survival.dead) == len(s.ranks.Apps) && !s.spawned.survived
}

// countSurvivors fails a job that has ended with none. A spawned job leaves that to its parent.
func (s *Supervisor) countSurvivors() {
	if s.allDied() && s.Parent == nil && !s.statusSet {
		s.addReason(cmp.Or(s.survival.firstStatus, proc.StatusFailed), "no rank has survived")
	}
}
