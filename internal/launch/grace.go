package launch

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
)

// After a signal that ends the job, ranks that handle it may go on for the time of the grace setting.
// PMI is still served, and a rank's exit does not end the others. interrupt.go has the nodes' part.

// repeatGap tells a second Ctrl-C from one signal that comes twice, as from timeout(1).
const repeatGap = 100 * time.Millisecond

// gracePeriod is the supervisor's state of that.
type gracePeriod struct {
	running bool
	over    <-chan time.Time
	asked   time.Time // when mpirun itself got its first signal
	shared  bool      // the signal came to the ranks' process group

	reports       int // of graceUse
	handled, said bool
}

// obey acts on a signal that mpirun got.
func (s *supervisor) obey(sig syscall.Signal) {
	g := &s.grace
	switch sig {
	case unix.SIGUSR1, unix.SIGUSR2:
		s.send(everyone, pass{Signal: sig})
	case showSignal:
		s.askForPicture(onRequest)
	case unix.SIGKILL: // mpirun has died
		s.endNow(statusSignal + int(sig))
	default:
		typed := sig == unix.SIGINT || sig == unix.SIGQUIT
		if g.asked.IsZero() {
			g.asked = time.Now()
		} else if typed && time.Since(g.asked) > repeatGap {
			s.endGrace(kill, "")
		}
		s.interrupt(statusSignal+int(sig), sig, "the job was ended by "+signalName(sig))
	}
}

// hearSignal acts on a signal that came to a host, and perhaps not to mpirun.
func (s *supervisor) hearSignal(host int, e signalled) {
	reason := "the job was ended by " + signalName(e.Signal)
	if s.fleet != nil && e.ToAgent {
		reason = s.hostName(host) + ": its agent got " + signalName(e.Signal)
	}
	s.grace.shared = s.grace.shared || !e.ToAgent
	if !s.ending {
		s.interrupt(statusSignal+int(e.Signal), e.Signal, reason)
	}
}

// interrupt ends the job on the user's behalf.
func (s *supervisor) interrupt(status int, sig syscall.Signal, reason string) {
	if s.interrupted {
		return
	}
	s.interrupted, s.blamed = true, true
	s.record(status, reason)
	s.askForPicture(interrupted)
	if s.ending || s.store == nil {
		s.end(stop{sig, nobody})
		s.limitEnd()
		return
	}
	s.ending, s.cut, s.linger = true, s.linger == nil, nil
	s.grace.running, s.grace.over = true, time.After(deliveryWait+s.job.values.Grace)
	close(s.console.interrupted)
	s.send(everyone, interrupt{sig})
}

// endNow ends a job that nobody waits for any more, with no grace period and no message.
func (s *supervisor) endNow(status int) {
	s.interrupted, s.blamed = true, true
	s.record(status, "")
	s.end(terminate)
	s.limitEnd()
}

// limitEnd bounds the rest of an end that the user asked for.
func (s *supervisor) limitEnd() {
	if s.giveUp != nil {
		return
	}
	s.giveUp = time.After(lastCall + s.recordEnd())
	if s.fleet != nil {
		s.overdue = time.After((killDelay + lastCall) / 2) // in time to give the reasons
	}
}

// endGrace ends the grace period, if it is running, and whatever processes are left.
func (s *supervisor) endGrace(order stop, reason string) {
	if !s.grace.running {
		return
	}
	s.grace.running, s.grace.over = false, nil
	s.record(s.status, reason)
	s.send(everyone, order)
	s.limitEnd()
}

// hearGraceUse ends the grace period if all that is left ignores the signal. Otherwise it tells the user why mpirun waits.
func (s *supervisor) hearGraceUse(e graceUse) {
	g := &s.grace
	g.reports++
	g.handled = g.handled || e.Caught || e.Running
	switch {
	case !g.running:
	case e.Running && !g.said && s.job.above == nil:
		g.said = true
		go s.console.say([]string{fmt.Sprintf("waiting up to %v for the ranks that handle the signal; Ctrl-C ends them now", s.job.values.Grace)})
	case !g.handled && g.reports == s.hosts:
		s.endGrace(kill, "")
	}
}

// exitInGrace takes the exit of a rank during the grace period.
func (s *supervisor) exitInGrace(e exited) {
	if e.Stage == pmi.Absent {
		s.store.Leave(e.Rank)
	}
	if sig := e.Status.Signal(); e.Status.Signaled() && sig != unix.SIGPIPE && sig != unix.SIGKILL && !slices.Contains(endingSignals, sig) {
		_, how := ending(e.Status)
		s.record(s.status, s.name(e.Rank)+" "+how)
	}
}
