package launch

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/profile/record"
)

const (
	// killDelay is the time from asking processes to end until killing them, unless there is a grace period.
	killDelay = time.Second
	// lastCall bounds an end that the user asked for, after the grace period, even if nobody reads the output.
	lastCall = 2 * time.Second
	// confirmation is how long other hosts have to say that their ranks are gone.
	confirmation = 5 * time.Second
)

// supervisor decides when a job ends, and with which status.
type supervisor struct {
	*fleet  // nil on one machine
	job     *Job
	console *console
	events  *mailbox
	send    func(host int, order any)

	busy map[int]bool // hosts that may have processes
	open map[int]bool // hosts that have more to say

	hosts   int // that have been told to start ranks, even if none
	ranks   rankMap
	store   *pmi.Store        // nil until the ranks are started
	stages  map[int]pmi.Stage // of the ranks that have exited
	records []record.Rank

	offspring offspring

	status  int
	reasons []string // printed last, below what the ranks themselves had to say
	decided bool     // the status is set
	ending  bool
	cut     bool // the ranks were told to end
	blamed  bool // the end needs no further explanation

	interrupted bool // by the user
	grace       gracePeriod

	vigil   vigil
	picture picture

	linger, overdue, giveUp <-chan time.Time
}

func newSupervisor(j *Job, c *console, events *mailbox, send func(host int, order any), sites []site) *supervisor {
	s := &supervisor{job: j, console: c, events: events, send: send, busy: map[int]bool{}, open: map[int]bool{}, stages: map[int]pmi.Stage{}}
	for _, to := range sites {
		s.busy[to.ID], s.open[to.ID] = true, true
	}
	return s
}

// share settles where the ranks run, and returns each host's part.
func (s *supervisor) share(m rankMap) map[int]pmi.Share {
	s.ranks, s.hosts = m, len(s.open)
	s.store = pmi.NewStore("tutti"+strconv.Itoa(os.Getpid()), m.nodes(),
		func(host int, a pmi.Answer) { s.send(host, a) }, func(r pmi.Release) { s.send(everyone, r) })
	if s.job.above != nil {
		s.store.SetParents(s.job.above.port(s.fleet != nil))
	}
	shares, ranks := map[int]pmi.Share{}, m.ranks()
	for host := range s.open {
		var apps []int
		for _, rank := range ranks[host] {
			apps = append(apps, m.apps[rank])
		}
		shares[host] = s.store.Share(ranks[host], apps)
	}
	return shares
}

func (s *supervisor) supervise(signals <-chan syscall.Signal) int {
	var orphaned <-chan struct{}
	if s.job.above != nil {
		orphaned = s.job.above.gone
	}
	var timeout <-chan time.Time
	if limit := s.job.values.Timeout; limit > 0 {
		timeout = time.After(limit)
	}
	var written chan bool
	for events := s.events.filled; ; {
		select {
		case <-events:
			for _, l := range s.events.take() {
				s.handle(l.Host, l.Body)
			}
		case sig := <-signals:
			s.obey(sig)
		case <-orphaned:
			orphaned = nil
			s.endNow(statusSignal + int(unix.SIGTERM))
		case <-s.grace.over:
			s.endGrace(kill, fmt.Sprintf("killed what was still running after %v (the grace setting)", s.job.values.Grace))
		case <-timeout:
			s.interrupt(statusTimeout, unix.SIGTERM, fmt.Sprintf("the job reached its time limit of %v", s.job.values.Timeout))
		case <-s.linger:
			s.reasons = append(s.reasons, "ended processes that the ranks had left running")
			s.end(terminate)
		case <-s.vigil.due:
			s.lookAgain()
		case <-s.picture.due:
			s.showPicture()
		case <-s.overdue:
			s.forsake()
		case <-s.giveUp:
			return s.status
		case whole := <-written:
			if !whole && s.status == 0 {
				return statusFailed
			}
			return s.status
		}
		if len(s.busy) == 0 {
			s.endGrace(kill, "")
		}
		if written == nil && !s.owesPicture() && (len(s.open) == 0 || s.ending && s.store == nil) {
			written, events, s.overdue = make(chan bool, 1), nil, nil
			go s.finish(s.reasons, written)
		}
	}
}

func (s *supervisor) finish(reasons []string, written chan<- bool) {
	s.console.pumps.Wait()
	whole := s.writeRecords(reasons)
	if s.job.above != nil {
		s.job.above.keep(reasons, s.cut && !s.grace.shared) // parents that have had the signal too are not cut short
		reasons = nil
	}
	whole = s.console.finish(reasons) && whole
	if s.fleet != nil {
		s.tree.close()
	}
	written <- whole
}

func (s *supervisor) handle(host int, event any) {
	if s.fleet != nil && s.handleRemote(host, event) {
		return
	}
	switch e := event.(type) {
	case emptied:
		delete(s.busy, host)
		if len(s.busy) == 0 {
			s.ending, s.linger = true, nil
		}
	case finished:
		delete(s.open, host)
	case record.Rank:
		s.records = append(s.records, e)
	case asked:
		s.hearAsked(host, e)
	case exited:
		s.exit(e)
	case signalled:
		s.hearSignal(host, e)
	case graceUse:
		s.hearGraceUse(e)
	case stalled:
		s.hearStall(host, e)
	case seen:
		s.hearLook(host, e)
	case sketched:
		s.hearSketch(host, e)
	default:
		if s.live() {
			s.judge(host, event)
		}
	}
	if !s.live() || s.store == nil {
		return
	}
	if waiter, missing, stuck := s.store.Stuck(); stuck {
		s.endGrace(terminate, "") // the job has not begun, so it has nothing to save
		if s.ending {
			return
		}
		how := "exited without calling MPI_Init"
		if s.stages[missing] != pmi.Absent {
			how = "has exited"
		}
		s.fail(missing, statusFailed, fmt.Sprintf("%s, and rank %d is waiting for it", how, waiter))
	}
}

// live reports whether the ranks may still be at work.
func (s *supervisor) live() bool { return !s.ending || s.grace.running }

var (
	terminate = stop{Signal: unix.SIGTERM, Spare: nobody}
	kill      = stop{Signal: unix.SIGKILL, Spare: nobody}
)

// end tells the hosts to end their ranks, unless they have been told. It cuts a grace period short.
func (s *supervisor) end(order stop) {
	s.endGrace(order, "")
	if s.ending {
		return
	}
	s.ending, s.cut, s.linger = true, s.linger == nil, nil
	s.send(everyone, order)
	if s.fleet != nil {
		s.overdue = time.After(confirmation)
	}
}
