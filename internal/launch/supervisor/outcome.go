package supervisor

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

// outcome is how the job is ending, so far.
type outcome struct {
	status      int // a crash sets it ahead of statusSet
	statusSet   bool
	reasons     []string // printed last, below the ranks' own output
	ending      bool     // the ranks have been told to end, or have all ended
	endedEarly  bool     // they were told so before they had all exited
	interrupted bool     // the user asked for the end
	explained   bool     // the reasons need not name a rank that is found killed
}

// live reports whether the ranks may still be at work.
func (s *Supervisor) live() bool { return !s.ending || s.grace.running }

// handleWhileLive takes the events that mean nothing once the ranks are being ended.
func (s *Supervisor) handleWhileLive(host int, event any) {
	switch e := event.(type) {
	case message.Aborted:
		s.handleAbort(e)
	case message.PMIViolation:
		s.failRank(e.Rank, proc.StatusFailed, e.How)
	case message.Failed:
		if e.Rank == message.None {
			s.fail(e.Error.Status, s.hostName(host)+": "+e.Error.Text)
		} else {
			s.fail(e.Error.Status, fmt.Sprintf("rank %d%s: %s", e.Rank, s.onHost(e.Rank), e.Error.Text))
		}
	default:
		s.store.Receive(host, event)
	}
}

func (s *Supervisor) handleAbort(e message.Aborted) {
	code, err := strconv.Atoi(e.Code)
	status := code & 0xff
	if err != nil || status == 0 && code != 0 { // 256 must not read as success
		status = proc.StatusFailed
	}
	s.addReason(status, s.rankName(e.Rank)+" aborted the job with code "+e.Code)
	s.end(message.Stop{Signal: unix.SIGTERM, Except: e.Rank}) // it is about to exit, and its last output may still be in a wrapper's pipe
}

func (s *Supervisor) handleExit(e message.Exited) {
	status, how := proc.DescribeExit(e.Status)
	brokenPipe := status == proc.StatusSignal+int(unix.SIGPIPE) && s.Console.ReaderGone()
	if s.grace.running {
		s.handleExitInGrace(e)
	}
	if s.survival.dead[e.Rank] && (!brokenPipe || s.ending) {
		s.exited[e.Rank] = e.Stage
		s.handleDeadExit(e.Rank, status, how)
		s.awaitLeftovers()
		return
	}
	if s.ending {
		// News of a killed rank can come later than the failure of a rank on another host that noticed it.
		if s.remote != nil && e.Status.Signaled() && !e.Expected && !s.explained && !brokenPipe {
			s.explained = true
			s.addReason(status, s.rankName(e.Rank)+" "+how)
		}
		return
	}
	s.exited[e.Rank] = e.Stage
	s.store.RankExited(e.Rank)
	s.noteExit(e.Status)
	early := ""
	if s.Job.Settings.FaultTolerance && e.Stage != pmi.Finalized {
		early = "; a job cannot outlive a rank that has not finished MPI_Init"
	}
	switch {
	case brokenPipe:
		s.fail(status, "") // as in "mpirun ./app | head", which needs no comment
	case status != 0 && e.Stage == pmi.Finalized:
		// The others may be writing their results, and depend on it only if they begin another session.
		s.declareMissed(e.Rank)
		if !s.statusSet {
			s.addReason(status, s.rankName(e.Rank)+" "+how)
		}
	case status != 0:
		s.explained = e.Status.Signaled()
		s.failRank(e.Rank, status, how+early)
	case e.Stage == pmi.Initialized:
		s.failRank(e.Rank, proc.StatusFailed, "exited without calling MPI_Finalize"+early)
	}
	s.awaitLeftovers()
}

// awaitLeftovers gives other processes a moment to exit or detach themselves, if the ranks and their spawned jobs have all ended.
func (s *Supervisor) awaitLeftovers() {
	if len(s.exited) == len(s.ranks.Apps) && len(s.spawned.running) == 0 && !s.ending {
		s.leftovers = time.After(proc.KillDelay)
		s.Send(message.AllHosts, message.SpareDetached{})
	}
}

// checkBarrier ends the job if a rank waits in PMI's barrier for one that has exited.
func (s *Supervisor) checkBarrier() {
	waiter, missing, stuck := s.store.Stuck()
	if !stuck {
		return
	}
	s.endGrace(message.Terminate, "") // the job has not begun, so it has nothing to save
	if s.ending {
		return
	}
	how := "exited without calling MPI_Init"
	if s.survival.dead[missing] {
		how = "has died"
	} else if s.exited[missing] != pmi.Uninitialized {
		how = "has exited"
	}
	s.failRank(missing, proc.StatusFailed, fmt.Sprintf("%s, and rank %d is waiting for it", how, waiter))
}

// addReason records a failure, with a line for the user unless reason is empty. The first failure sets the status.
func (s *Supervisor) addReason(status int, reason string) {
	if !s.statusSet {
		s.status, s.statusSet = cmp.Or(s.status, status), true
	}
	if reason != "" {
		s.reasons = append(s.reasons, reason)
	}
}

// fail records a failure and ends the job.
func (s *Supervisor) fail(status int, reason string) {
	s.addReason(status, reason)
	s.end(message.Terminate)
}

func (s *Supervisor) failRank(rank, status int, how string) { s.fail(status, s.rankName(rank)+" "+how) }

// end tells the hosts to end their ranks, unless they have been told. It cuts a grace period short.
func (s *Supervisor) end(stop message.Stop) {
	s.snapshotCrash()
	s.endGrace(stop, "")
	if s.ending {
		return
	}
	s.setEnding()
	s.Send(message.AllHosts, stop)
	if s.remote != nil {
		s.unanswered = time.After(confirmLimit)
	}
}

func (s *Supervisor) setEnding() {
	s.ending = true
	s.endedEarly = s.leftovers == nil
	s.leftovers = nil
}

// rankName returns a text such as "rank 3 on node07 (./app)".
func (s *Supervisor) rankName(rank int) string {
	return fmt.Sprintf("rank %d%s (%s)", rank, s.onHost(rank), s.Job.Programs[s.ranks.Apps[rank]].Argv[0])
}

// onHost returns a text such as " on node07", or "" if the job runs on this host alone.
func (s *Supervisor) onHost(rank int) string {
	if s.remote == nil {
		return ""
	}
	return " on " + s.remote.name(s.ranks.Hosts[rank])
}
