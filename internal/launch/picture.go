package launch

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/hang"
)

// showSignal asks for the picture, and the job goes on. It is Linux's SIGINFO.
const showSignal = unix.SIGPWR

// sketchWait bounds the wait for the hosts' parts. It leaves time to print them before lastCall.
const sketchWait = 1200 * time.Millisecond

const allBlocked = "every rank is blocked, and no message is on its way"

// sketch is an order for two sketched.
type sketch struct{ Round int }

// sketched is a host's part of the picture.
type sketched struct {
	Round int
	Ranks []hang.Rank
	Final bool // it has the source lines
}

// occasion is why a picture is made.
type occasion int

const (
	onRequest    occasion = iota
	perhapsStuck          // but a thread or a timer might yet act
	leftStuck
	endedStuck // from here on, it is among the reasons for the job's end
	interrupted
)

// picture is where the ranks are, as the supervisor gathers it.
type picture struct {
	occasion occasion
	round    int
	ranks    hang.Picture
	missing  map[int]bool     // hosts
	due      <-chan time.Time // nil unless one is being made
	reported map[string]bool  // the hangs that the job was left in
}

// askForPicture must come before the order that ends the ranks.
func (s *supervisor) askForPicture(o occasion) {
	p := &s.picture
	if s.store == nil || p.occasion >= endedStuck || p.due != nil && o == onRequest {
		return
	}
	p.occasion, p.round, p.due = o, p.round+1, time.After(sketchWait)
	p.ranks, p.missing = make(hang.Picture, len(s.ranks.hosts)), map[int]bool{}
	for host, ranks := range s.ranks.ranks() {
		for _, rank := range ranks {
			p.ranks[rank] = hang.Rank{Number: rank, State: hang.Silent}
		}
		p.missing[host] = true
		s.send(host, sketch{p.round})
	}
}

func (s *supervisor) owesPicture() bool {
	return s.picture.due != nil && s.picture.occasion >= endedStuck
}

func (s *supervisor) hearSketch(host int, e sketched) {
	p := &s.picture
	if e.Round != p.round || p.due == nil {
		return
	}
	for _, r := range e.Ranks {
		p.ranks[r.Number] = r
	}
	if e.Final {
		delete(p.missing, host)
	}
	if len(p.missing) == 0 {
		s.showPicture()
	}
}

func (s *supervisor) showPicture() {
	p := &s.picture
	p.due = nil
	for rank := range p.ranks {
		p.ranks[rank].Where = s.where(rank)
	}
	lines := p.ranks.Lines()
	if p.occasion != onRequest && p.occasion != interrupted {
		lines = slices.Concat(lines, p.ranks.Circle(), s.advice(p.ranks))
	}
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	heading := "where the ranks are:"
	switch calls := p.ranks.Calls(); {
	case p.occasion >= endedStuck:
		s.reasons = append(s.reasons, lines...)
		return
	case p.occasion == onRequest && lines == nil:
		heading = "nothing is known of the ranks: none has called MPI_Init, or they have another release of Tutti"
	case p.occasion == onRequest:
	case p.reported[calls]:
		return
	default:
		if p.reported == nil {
			p.reported = map[string]bool{}
		}
		p.reported[calls], heading = true, "the job is stuck, and is left running (the hangs setting): "+allBlocked
		if p.occasion == perhapsStuck {
			heading = "the job may be stuck: " + allBlocked + "; it is left running, since " + cmp.Or(s.vigil.reported, "something in it may still act")
		}
	}
	go s.console.say(append([]string{heading}, lines...))
}

// advice returns what to try about a hang.
func (s *supervisor) advice(p hang.Picture) (lines []string) {
	if s.job.values.Check {
		lines = append(lines, "under --check no send is buffered and a collective waits for all ranks; a program that blocks only then may block in a larger run too")
	}
	if p.Sending() {
		lines = append(lines, "a send may wait until it is received: post the receive first, or use MPI_Sendrecv")
	}
	return lines
}
