package tcp

import (
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/secure"
)

// handshake is a socket that has not been handed over yet. After the proof of package secure, the lower rank
// chooses it. If that rank dialled, the proof's last message says so; if not, it sends one more byte.
type handshake struct {
	fd       int
	proof    *secure.Proof
	pair     *pair    // nil in an accepted one, until it names a rank
	attempt  *attempt // nil in an accepted one
	hello    []byte   // to be sent once the connection is up
	received []byte   // of the next message
	began    time.Duration
	segments uint32 // that had come at the last look
}

// add puts a new handshake's socket in the epoll set.
func (e *Endpoint) add(h *handshake) error {
	h.began, e.handshakes[h.fd] = e.clock, h
	return e.poll(unix.EPOLL_CTL_ADD, h)
}

func (e *Endpoint) poll(op int, h *handshake) error {
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(h.fd)}
	if h.hello != nil {
		event.Events = unix.EPOLLOUT
	}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(e.epoll, op, h.fd, &event))
}

// remove forgets a handshake, and leaves its socket open.
func (e *Endpoint) remove(h *handshake) {
	_ = e.poll(unix.EPOLL_CTL_DEL, h) // it fails only if add did
	delete(e.handshakes, h.fd)
	if h.attempt != nil {
		h.attempt.handshake = nil
	}
	if h.pair == nil {
		e.anonymous--
	} else {
		h.pair.handshakes = slices.DeleteFunc(h.pair.handshakes, func(other *handshake) bool { return other == h })
	}
}

func (e *Endpoint) discard(h *handshake) {
	e.remove(h)
	closeSocket(h.fd)
}

// sendHello does nothing while the connection is not up.
func (h *handshake) sendHello() error {
	err := send(h.fd, h.hello)
	if errors.Is(err, unix.EAGAIN) {
		return nil
	}
	if err == nil {
		h.hello = nil
	}
	return os.NewSyscallError("connect", err)
}

// advance takes a handshake's next step, if its socket allows.
func (e *Endpoint) advance(h *handshake) {
	var err error
	if h.hello == nil {
		err = e.receive(h)
	} else if err = h.sendHello(); err == nil {
		err = e.poll(unix.EPOLL_CTL_MOD, h)
	}
	if err == nil {
		return
	}
	e.discard(h)
	if h.attempt != nil { // a refused caller reports the cause itself
		e.attemptFailed(h.pair, h.attempt, err, e.clock-h.began)
	}
}

// receive reads no more than the next message, since the owner's frames may follow it.
func (e *Endpoint) receive(h *handshake) error {
	need := max(h.proof.Need(), 1) // after the proof comes the lower rank's byte
	have := len(h.received)
	h.received = slices.Grow(h.received, need-have)
	n, err := callWith(unix.SYS_RECVFROM, h.fd, h.received[have:need], 0)
	switch {
	case errors.Is(err, unix.EAGAIN):
		return nil
	case err != nil:
		return err
	case n == 0:
		return io.EOF
	case have+n < need:
		h.received = h.received[:have+n]
		return nil
	case h.proof.Need() == 0:
		e.choose(h)
		return nil
	}
	reply, err := h.proof.Take(h.received[:need])
	h.received = h.received[:0]
	if err == nil && h.pair == nil {
		if err := e.identify(h); err != nil {
			return err
		}
	}
	chosen := err == nil && h.proof.Need() == 0 && (h.attempt == nil || e.Rank < h.pair.Peer)
	if chosen && h.attempt == nil && e.Rank < h.pair.Peer {
		reply = []byte{1}
	}
	if failure := send(h.fd, reply); err == nil {
		err = failure
	}
	if chosen && err == nil {
		e.choose(h)
	}
	return err
}

// choose makes a handshake's socket the connection to its peer, and closes the others to that peer.
func (e *Endpoint) choose(h *handshake) {
	peer := h.pair.Peer
	if h.attempt != nil {
		e.dialer.Worked(h.attempt.Address.Addr())
	}
	e.remove(h)
	e.endPair(h.pair)
	e.connected[peer], e.shortage = true, shortage{}
	if !e.Settings.TLS {
		e.keep(&connection{peer: peer, socket: h.fd, engine: h.fd})
		return
	}
	go func() {
		if err := e.keepEncrypted(peer, h.fd, h.proof); err != nil {
			e.owner.Sever(peer, explainShortage(err))
		}
	}()
}
