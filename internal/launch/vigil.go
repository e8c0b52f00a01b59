package launch

import (
	"maps"
	"time"

	"github.com/tutti-mpi/tutti/internal/settings"
)

// A job is stuck if two rounds of looks, the second begun after the first has ended, find every rank
// asleep and unrung with its counts unchanged, and as many frames received as sent. There was then a
// moment between them at which nothing ran and nothing was on its way. No time limit is part of that proof.

// look is an order for a seen.
type look struct{ Round int }

// Events.
type (
	// stalled says whether the host's ranks seem to be getting nowhere. It only spares a live job the looks.
	stalled struct{ On bool }
	seen    struct {
		Round                 int
		Quiet                 bool // no rank can go on by itself
		Blocked               bool // and not all have exited
		Threads               bool // but another thread might act
		Program               uint64
		Stirs, Sent, Received uint64
	}
)

const (
	lookEvery = time.Second
	// threadLooks more are taken of a job with threads, since those often keep a call waiting for some seconds.
	threadLooks = 6
)

// vigil is the supervisor's watch for a hang.
type vigil struct {
	hosts   int // that have ranks
	stalled map[int]bool
	round   int
	answers map[int]seen // nil unless a round is under way
	earlier map[int]seen // those of the last round, if it found all quiet
	alike   int          // rounds in a row that found the same as the one before
	due     <-chan time.Time
}

func (s *supervisor) hearStall(host int, e stalled) {
	v := &s.vigil
	if v.stalled == nil {
		v.stalled, v.hosts = map[int]bool{}, len(s.ranks.ranks())
	}
	if delete(v.stalled, host); e.On {
		v.stalled[host] = true
	}
	if v.answers == nil && v.due == nil {
		s.lookAgain()
	}
}

func (s *supervisor) lookAgain() {
	v := &s.vigil
	if v.due = nil; len(v.stalled) < v.hosts || s.ending || s.job.values.Hangs == settings.IgnoreHangs {
		v.earlier = nil
		return
	}
	v.round, v.answers = v.round+1, map[int]seen{}
	for host := range v.stalled {
		s.send(host, look{v.round})
	}
}

func (s *supervisor) hearLook(host int, e seen) {
	v := &s.vigil
	if e.Round != v.round || v.answers == nil {
		return
	}
	e.Round = 0
	if v.answers[host] = e; len(v.answers) < v.hosts {
		return
	}
	stuck, threads := v.conclude()
	switch {
	case !stuck:
		v.due = time.After(lookEvery)
	case s.ending:
	case threads:
		s.askForPicture(perhapsStuck)
	case s.job.values.Hangs == settings.ReportHangs:
		s.askForPicture(leftStuck)
	default:
		s.askForPicture(endedStuck)
		s.blamed = true
		s.failWith(statusFailed, "the job is stuck, and was ended: "+allBlocked)
	}
}

// conclude ends a round.
func (v *vigil) conclude() (stuck, threads bool) {
	quiet, blocked, inFlight := true, false, uint64(0)
	for _, a := range v.answers {
		quiet, blocked, threads = quiet && a.Quiet, blocked || a.Blocked, threads || a.Threads
		inFlight += a.Sent - a.Received
	}
	quiet = quiet && blocked && inFlight == 0
	if v.alike++; !quiet || !maps.Equal(v.answers, v.earlier) {
		v.alike = 0
	}
	stuck = v.alike > threadLooks || v.alike > 0 && !threads
	if v.earlier = nil; quiet && !stuck {
		v.earlier = v.answers
	}
	v.answers = nil
	return stuck, threads
}
