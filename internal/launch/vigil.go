package launch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tutti-mpi/tutti/internal/settings"
)

// A job is stuck if two rounds of looks, the second begun after the first has ended, find every rank
// asleep and unrung with its counts unchanged, and as many frames received as sent. There was then a
// moment between them at which nothing ran and nothing was on its way. No time limit is part of that proof.
// It is ended only if both rounds also find no timer armed and every other thread parked, and none of those has run.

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
		Program               uint64
		Stirs, Sent, Received uint64
		Activity              activity // if it is quiet
	}
)

const (
	lookEvery = time.Second
	// activeLooks more are taken before a job with some activity is reported, since that often ends a wait within seconds.
	activeLooks = 6
	// reportedLookEvery is the time between looks at a job that has been reported, and still has some activity.
	reportedLookEvery = 4 * time.Second
)

// vigil is the supervisor's watch for a hang.
type vigil struct {
	hosts    int // that have ranks
	stalled  map[int]bool
	round    int
	answers  map[int]seen // nil unless a round is under way
	earlier  map[int]seen // those of the last round, if it found all quiet
	alike    int          // rounds in a row that found the same as the one before
	active   string       // what the last round found that might still act
	reported string       // that, as it was when the job was reported
	due      <-chan time.Time
}

func (s *supervisor) hearStall(host int, e stalled) {
	v := &s.vigil
	if v.stalled == nil {
		v.stalled, v.hosts = map[int]bool{}, len(s.ranks.ranks())
	}
	delete(v.stalled, host)
	if e.On {
		v.stalled[host] = true
	}
	if v.answers == nil && v.due == nil {
		s.lookAgain()
	}
}

func (s *supervisor) lookAgain() {
	v := &s.vigil
	v.due = nil
	if len(v.stalled) < v.hosts || !s.live() || s.job.values.Hangs == settings.IgnoreHangs {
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
	v.answers[host] = e
	if len(v.answers) < v.hosts {
		return
	}
	stuck := v.conclude()
	switch {
	case !s.live():
	case !stuck:
		pause := lookEvery
		if v.alike > activeLooks && v.active != "" {
			pause = reportedLookEvery
			s.reportActive()
		}
		v.due = time.After(pause)
	case s.job.values.Hangs == settings.ReportHangs:
		s.askForPicture(leftStuck)
	case s.grace.running:
		s.endGrace(kill, "the ranks that were left were stuck, and were ended: "+allBlocked)
	default:
		s.askForPicture(endedStuck)
		s.blamed = true
		s.failWith(statusFailed, "the job is stuck, and was ended: "+allBlocked)
	}
}

// reportActive reports a job that may yet go on, once for each time that it comes to a halt.
func (s *supervisor) reportActive() {
	if v := &s.vigil; v.reported == "" {
		v.reported = v.active
		s.askForPicture(perhapsStuck)
	}
}

// conclude ends a round, and reports whether nothing in the job can act any more.
func (v *vigil) conclude() (stuck bool) {
	quiet, blocked, inFlight := true, false, uint64(0)
	v.active = ""
	for _, host := range slices.Sorted(maps.Keys(v.answers)) {
		a := v.answers[host]
		quiet, blocked, v.active = quiet && a.Quiet, blocked || a.Blocked, cmp.Or(v.active, a.Activity.What)
		inFlight += a.Sent - a.Received
	}
	quiet = quiet && blocked && inFlight == 0
	sameWaits := maps.EqualFunc(v.answers, v.earlier, func(a, b seen) bool {
		a.Activity = b.Activity
		return a == b
	})
	v.alike++
	if !quiet || !sameWaits {
		v.alike, v.reported = 0, ""
	}
	stuck = v.alike > 0 && v.active == "" && maps.Equal(v.answers, v.earlier)
	v.earlier = nil
	if quiet && !stuck {
		v.earlier = v.answers
	}
	v.answers = nil
	return stuck
}
