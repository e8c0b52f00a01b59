package launch

import (
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
)

// judge takes an event of a job that is still running.
func (s *supervisor) judge(host int, event any) {
	switch e := event.(type) {
	case aborted:
		s.abort(e)
	case misspoke:
		s.fail(e.Rank, statusFailed, e.How)
	case failed:
		if e.Rank == nobody {
			s.failWith(e.Problem.Status, s.hostName(host)+": "+e.Problem.Text)
		} else {
			s.failWith(e.Problem.Status, fmt.Sprintf("rank %d%s: %s", e.Rank, s.where(e.Rank), e.Problem.Text))
		}
	default:
		s.store.Hear(host, event)
	}
}

func (s *supervisor) abort(e aborted) {
	code, err := strconv.Atoi(e.Code)
	status := code & 0xff
	if err != nil || status == 0 && code != 0 { // 256 must not read as success
		status = statusFailed
	}
	s.record(status, s.name(e.Rank)+" aborted the job with code "+e.Code)
	s.end(stop{Signal: unix.SIGTERM, Spare: e.Rank}) // it is about to exit, and its last words may still be in a wrapper's pipe
}

func (s *supervisor) exit(e exited) {
	status, how := ending(e.Status)
	brokenPipe := status == statusSignal+int(unix.SIGPIPE) && s.console.abandoned()
	if s.grace.running {
		s.exitInGrace(e)
	}
	if s.ending {
		// Word of a death can come later than the complaint of a rank on another host that noticed it.
		if s.fleet != nil && e.Status.Signaled() && !e.Stopped && !s.blamed && !brokenPipe {
			s.blamed = true
			s.record(status, s.name(e.Rank)+" "+how)
		}
		return
	}
	s.stages[e.Rank] = e.Stage
	s.store.Leave(e.Rank)
	switch {
	case brokenPipe:
		s.failWith(status, "") // as in "mpirun ./app | head", which needs no comment
	case status != 0 && e.Stage == pmi.Finalized:
		// Nobody depends on it any more, and the others may be writing their results.
		if !s.decided {
			s.record(status, s.name(e.Rank)+" "+how)
		}
	case status != 0:
		s.blamed = e.Status.Signaled()
		s.fail(e.Rank, status, how)
	case e.Stage == pmi.Joined:
		s.fail(e.Rank, statusFailed, "exited without calling MPI_Finalize")
	}
	s.awaitStragglers()
}

func (s *supervisor) fail(rank, status int, how string) { s.failWith(status, s.name(rank)+" "+how) }

func (s *supervisor) failWith(status int, reason string) {
	s.record(status, reason)
	s.end(terminate)
}

// record notes a failure. The first sets the status.
func (s *supervisor) record(status int, reason string) {
	if !s.decided {
		s.decided, s.status = true, status
	}
	if reason != "" {
		s.reasons = append(s.reasons, reason)
	}
}

func (s *supervisor) name(rank int) string {
	return fmt.Sprintf("rank %d%s (%s)", rank, s.where(rank), s.job.programs[s.ranks.apps[rank]].argv[0])
}

func (s *supervisor) where(rank int) string {
	if s.fleet == nil {
		return ""
	}
	return " on " + s.sites[s.ranks.hosts[rank]].Name
}
