package tcp

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/multihome"
	"github.com/tutti-mpi/tutti/internal/secure"
)

// maxHandshakes bounds the handshakes with one peer. There is at most one for each address in each
// direction, unless someone replays the peer's messages.
const maxHandshakes = 32

var errRedundant = errors.New("the two ranks have another connection")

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
	for e.anonymous < multihome.MaxHandshakes {
		fd, _, errno := unix.RawSyscall6(unix.SYS_ACCEPT4, uintptr(e.listener.FD), 0, 0, unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0, 0)
		switch {
		case errno == 0:
			e.beginAccepted(int(fd))
		case errno == unix.EAGAIN:
			return
		case isShortage(errno) && e.withdrawAttempt():
		default: // too few descriptors, or a queued connection has failed
			e.noteShortage(os.NewSyscallError("accept", errno))
			e.setAccepting(false)
			return
		}
	}
	e.setAccepting(false)
}

// beginAccepted starts the handshake on a socket that was just accepted.
func (e *Endpoint) beginAccepted(fd int) {
	delayAcknowledgements(fd)
	h := &handshake{fd: fd}
	h.proof, _ = e.secret.Begin(secure.Params{Self: e.Rank, Peer: secure.AnyPeer, TLS: e.Settings.TLS})
	e.anonymous++
	if err := e.add(h); err != nil {
		e.discard(h) // the peer dials again
		return
	}
	e.advance(h)
}

// identify attaches an accepted handshake to the peer that it has named. From then on it has no
// time limit.
func (e *Endpoint) identify(h *handshake) error {
	peer := h.proof.Peer()
	if peer < 0 || peer >= e.Size || peer == e.Rank {
		return secure.ErrOtherJob
	}
	if e.connected[peer] {
		return errRedundant
	}
	p := e.pendingFor(peer)
	if len(p.handshakes) >= maxHandshakes {
		return errRedundant
	}
	e.anonymous--
	h.pending = p
	p.handshakes = append(p.handshakes, h)
	return nil
}

// expireAnonymous closes the accepted sockets that have named no rank in time. A rank of this job
// that was only stopped will dial again.
func (e *Endpoint) expireAnonymous() {
	if e.anonymous == 0 {
		return
	}
	for _, h := range e.handshakes {
		if h.pending == nil && e.clock-h.began > multihome.HandshakeTimeout {
			e.discard(h)
		}
	}
}

// shortage records a lack of file descriptors since the last successful connection. Redundant
// handshakes may be the cause, so it is not fatal at once.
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

// noteShortage records err if it is a lack of file descriptors.
func (e *Endpoint) noteShortage(err error) {
	if !isShortage(err) {
		return
	}
	if e.shortage.err == nil || e.clock-e.shortage.last > shortageLimit {
		e.shortage = shortage{err: err, since: e.clock}
	}
	e.shortage.last = e.clock
}

// checkShortage fails the endpoint if a shortage has lasted and no handshake is left that could
// free a descriptor.
func (e *Endpoint) checkShortage() {
	if s := e.shortage; s.last-s.since >= shortageLimit && len(e.handshakes) == 0 {
		e.shortage = shortage{}
		e.fail(explainShortage(s.err))
	}
}

// withdrawAttempt frees a descriptor by closing a dialed handshake that has had no answer, and
// reports whether there was one. Otherwise ranks that had spent all their descriptors on dialing
// would wait for each other.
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
