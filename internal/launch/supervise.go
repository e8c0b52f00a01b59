package launch

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/pmi"
)

const (
	// grace is the time from asking processes to end until killing them.
	grace = time.Second
	// rekill is the time between rounds of SIGKILL, which a process that is just being forked can miss.
	rekill = 100 * time.Millisecond
	// lastCall bounds the whole of an end that the user asked for, even if nobody reads the output.
	lastCall = 2 * time.Second
	nobody   = -1
)

// supervisor decides when a job ends, and with which status.
type supervisor struct {
	node    *node
	ranks   []process
	console *console
	server  *pmi.Server
	running int

	status  int
	reasons []string // printed last, below what the ranks themselves had to say
	decided bool     // the status is set
	ending  bool

	linger, kill, giveUp <-chan time.Time
}

func supervise(n *node, ranks []process, c *console, requests <-chan request, limit time.Duration) int {
	appNums := make([]int, len(ranks))
	for i, p := range ranks {
		appNums[i] = p.app
	}
	s := &supervisor{
		node: n, ranks: ranks, console: c, running: len(ranks),
		server: pmi.NewServer("tutti"+strconv.Itoa(os.Getpid()), appNums, n.reply),
	}
	var timeout <-chan time.Time
	if limit > 0 {
		timeout = time.After(limit)
	}
	written := make(chan bool, 1)
	for {
		select {
		case event := <-n.events:
			if _, last := event.(emptied); last {
				s.ending, s.linger, s.kill = true, nil, nil
				go func(reasons []string) { written <- c.finish(reasons) }(s.reasons)
			} else if !s.ending {
				s.handle(event)
			}
		case r := <-requests:
			s.obey(r)
		case <-timeout:
			s.interrupt(statusTimeout, unix.SIGTERM, fmt.Sprintf("the job reached its time limit of %v", limit))
		case <-s.linger:
			s.reasons = append(s.reasons, "ended processes that the ranks had left running")
			s.end(unix.SIGTERM, nobody)
		case <-s.kill:
			n.stop(unix.SIGKILL, nobody)
			s.kill = time.After(rekill)
		case <-s.giveUp:
			return s.status
		case whole := <-written:
			if !whole && s.status == 0 {
				return statusFailed
			}
			return s.status
		}
	}
}

func (s *supervisor) handle(event any) {
	switch e := event.(type) {
	case asked:
		if e.request.Get("cmd") == "abort" {
			s.abort(e)
		} else if err := s.server.Handle(e.rank, e.request); err != nil {
			s.fail(e.rank, statusFailed, err.Error())
		}
	case failed:
		s.record(statusOf(e.err), fmt.Sprintf("rank %d: %v", e.rank, e.err))
		s.end(unix.SIGTERM, nobody)
	case exited:
		s.exit(e)
	}
	if waiter, missing, stuck := s.server.Stuck(); stuck && !s.ending {
		how := "exited without calling MPI_Init"
		if s.server.Stage(missing) != pmi.Absent {
			how = "has exited"
		}
		s.fail(missing, statusFailed, fmt.Sprintf("%s, and rank %d is waiting for it", how, waiter))
	}
}

func (s *supervisor) abort(e asked) {
	code, err := e.request.Int("exitcode")
	status := code & 0xff
	if err != nil || status == 0 && code != 0 { // 256 must not read as success
		status = statusFailed
	}
	s.record(status, s.name(e.rank)+" aborted the job with code "+e.request.Get("exitcode"))
	s.end(unix.SIGTERM, e.rank) // it is about to exit, and its last words may still be in a wrapper's pipe
}

func (s *supervisor) exit(e exited) {
	s.server.Leave(e.rank)
	status, how := e.status.ExitStatus(), "exited with status "+strconv.Itoa(e.status.ExitStatus())
	if e.status.Signaled() {
		status, how = statusSignal+int(e.status.Signal()), "was killed by "+signalName(e.status.Signal())
	}
	switch stage := s.server.Stage(e.rank); {
	case status == statusSignal+int(unix.SIGPIPE) && s.console.abandoned():
		s.record(status, "") // as in "mpirun ./app | head", which needs no comment
		s.end(unix.SIGTERM, nobody)
	case status != 0 && stage == pmi.Finalized:
		// Nobody depends on it any more, and the others may be writing their results.
		if !s.decided {
			s.record(status, s.name(e.rank)+" "+how)
		}
	case status != 0:
		s.fail(e.rank, status, how)
	case stage == pmi.Joined:
		s.fail(e.rank, statusFailed, "exited without calling MPI_Finalize")
	}
	if s.running--; s.running == 0 && !s.ending {
		s.linger = time.After(grace)
	}
}

func (s *supervisor) obey(r request) {
	switch sig := r.signal; {
	case sig == unix.SIGUSR1 || sig == unix.SIGUSR2:
		s.node.signalRanks(sig)
	case sig == unix.SIGKILL:
		s.interrupt(statusSignal+int(sig), unix.SIGTERM, "")
	case r.delivered:
		s.interrupt(statusSignal+int(sig), 0, "the job was ended by "+signalName(sig))
	default:
		s.interrupt(statusSignal+int(sig), sig, "the job was ended by "+signalName(sig))
	}
}

// interrupt ends the job on the user's behalf, by sending sig unless that is 0.
func (s *supervisor) interrupt(status int, sig syscall.Signal, reason string) {
	if s.giveUp == nil {
		s.giveUp = time.After(lastCall)
		s.record(status, reason)
		s.end(sig, nobody)
	}
}

func (s *supervisor) fail(rank, status int, how string) {
	s.record(status, s.name(rank)+" "+how)
	s.end(unix.SIGTERM, nobody)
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

func (s *supervisor) end(sig syscall.Signal, spare int) {
	if !s.ending {
		s.ending, s.linger, s.kill = true, nil, time.After(grace)
		s.node.stop(sig, spare)
	}
}

func (s *supervisor) name(rank int) string {
	return fmt.Sprintf("rank %d (%s)", rank, s.ranks[rank].argv[0])
}
