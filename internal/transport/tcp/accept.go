package tcp

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/reach"
	"github.com/tutti-mpi/tutti/internal/secure"
)

// mostHandshakes bounds those with one peer, which has one for each address in each direction unless its messages are replayed.
const mostHandshakes = 32

var errSpare = errors.New("the two ranks have another connection")

func (e *Endpoint) setAccepting(on bool) {
	if on == e.accepting {
		return
	}
	op := unix.EPOLL_CTL_DEL
	if on {
		op = unix.EPOLL_CTL_ADD
	}
	e.accepting = on
	if err := unix.EpollCtl(e.epoll, op, e.listener.FD, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(e.listener.FD)}); err != nil {
		e.fail(os.NewSyscallError("epoll_ctl", err))
	}
}

// accept empties the listen queue. If it cannot, it stops accepting until the next tick.
func (e *Endpoint) accept() {
	for e.anonymous < reach.MostGreetings {
		fd, _, errno := unix.RawSyscall6(unix.SYS_ACCEPT4, uintptr(e.listener.FD), 0, 0, unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0, 0)
		switch {
		case errno == 0:
			e.answer(int(fd))
		case errno == unix.EAGAIN:
			return
		case isShortage(errno) && e.withdrawAttempt():
		default: // a shortage, or the failure of a connection that was in the queue
			e.noteShortage(os.NewSyscallError("accept", errno))
			e.setAccepting(false)
			return
		}
	}
	e.setAccepting(false)
}

func (e *Endpoint) answer(fd int) {
	delayAcknowledgements(fd)
	h := &handshake{fd: fd}
	h.proof, _ = e.secret.Begin(secure.Greeting{Self: e.Rank, Peer: secure.Anyone, TLS: e.Settings.TLS})
	e.anonymous++
	if e.add(h) != nil {
		e.discard(h) // the caller tries again
		return
	}
	e.advance(h)
}

// identify joins an accepted handshake to the pair of the rank that it has named. From then on it has no time limit.
func (e *Endpoint) identify(h *handshake) error {
	peer := h.proof.Peer()
	if peer < 0 || peer >= e.Size || peer == e.Rank {
		return secure.ErrStranger
	}
	if e.connected[peer] {
		return errSpare
	}
	p := e.pairWith(peer)
	if len(p.handshakes) >= mostHandshakes {
		return errSpare
	}
	e.anonymous--
	h.pair, p.handshakes = p, append(p.handshakes, h)
	return nil
}

// expireAnonymous drops the callers that have named no rank in time. One of the job, which was stopped, dials again.
func (e *Endpoint) expireAnonymous() {
	if e.anonymous == 0 {
		return
	}
	for _, h := range e.handshakes {
		if h.pair == nil && e.clock-h.began > reach.GreetingLimit {
			e.discard(h)
		}
	}
}

// shortage is a lack of descriptors that no new connection has followed. Spare handshakes may be the cause, so it is not fatal at once.
type shortage struct {
	err         error
	since, last time.Duration
}

const shortageLimit = 2 * time.Second

func isShortage(err error) bool { return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) }

func explainShortage(err error) error {
	if isShortage(err) {
		return fmt.Errorf("%w (see ulimit -n)", err)
	}
	return err
}

// noteShortage ignores any other error.
func (e *Endpoint) noteShortage(err error) {
	if !isShortage(err) {
		return
	}
	if e.shortage.err == nil || e.clock-e.shortage.last > shortageLimit {
		e.shortage = shortage{err: err, since: e.clock}
	}
	e.shortage.last = e.clock
}

// reviewShortage fails the endpoint if a shortage has lasted, and no handshake is left that could end it.
func (e *Endpoint) reviewShortage() {
	if s := e.shortage; s.last-s.since >= shortageLimit && len(e.handshakes) == 0 {
		e.shortage = shortage{}
		e.fail(explainShortage(s.err))
	}
}

// withdrawAttempt frees a descriptor by closing a dialled handshake that has had no answer, and reports whether there was one.
// Without that, ranks that had spent all their descriptors on dialling would wait for each other.
func (e *Endpoint) withdrawAttempt() bool {
	for _, h := range e.handshakes {
		if h.attempt != nil && !h.proof.Introduced() {
			e.discard(h)
			h.attempt.due = e.clock + retryPause
			return true
		}
	}
	return false
}
