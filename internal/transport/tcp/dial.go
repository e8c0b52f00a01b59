package tcp

import (
	"errors"
	"io"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/reach"
	"github.com/tutti-mpi/tutti/internal/secure"
)

const (
	// An address is given up after mostFailures, which are retryPause apart.
	mostFailures = 3
	retryPause   = 200 * time.Millisecond
	// answerTime is the head start of an address whose host has taken the call.
	answerTime = time.Second
)

// Target is a peer, and where it listens.
type Target struct {
	Peer      int
	Addresses []netip.Addr
	Port      int
	// ProbePort is bound and does not listen. The peer's kernel refuses a call to it even when
	// the listen queue of Port is full, and calls to that are dropped as a dead host would drop them.
	ProbePort int
}

// pair is the state of a peer that is being connected, by either rank's call.
type pair struct {
	Target
	handshakes []*handshake
	attempts   []*attempt // one for each address, likeliest first; nil unless this rank wants the connection

	began, heard time.Duration // when it was wanted, and when its host last answered
	nextLook     time.Duration
	looks        int
}

// attempt is the dialling of one address.
type attempt struct {
	reach.Attempt
	handshake *handshake    // or nil
	due       time.Duration // of the next
	failures  int
	probe     int           // a socket that is connecting to the ProbePort, or -1
	probed    time.Duration // when that was made
	// local says that this host has the address too, as with a docker0 on both, so whatever answers may not be the peer's host.
	local bool
}

// Dial starts to connect peers. Each leads to a call of the owner's UseSocket or Sever, unless it has already.
func (e *Endpoint) Dial(targets ...Target) {
	for some := range slices.Chunk(targets, 16) { // calls that come in meanwhile save dialling
		e.update(func() {
			for _, t := range some {
				e.want(t)
			}
		})
	}
}

func (e *Endpoint) want(t Target) {
	if e.connected[t.Peer] {
		return
	}
	p := e.pairWith(t.Peer)
	if p.attempts != nil {
		return
	}
	p.Target, p.began, p.heard, p.nextLook = t, e.clock, e.clock, e.clock+firstLook
	remote := slices.ContainsFunc(t.Addresses, func(a netip.Addr) bool { return !e.owns(a) })
	for i, a := range e.dialer.Order(t.Addresses) {
		p.attempts = append(p.attempts, &attempt{
			Attempt: reach.Attempt{Address: netip.AddrPortFrom(a, uint16(t.Port))},
			due:     e.clock + time.Duration(i)*reach.Stagger, probe: -1, local: remote && e.owns(a),
		})
	}
	e.startDue(p)
}

func (e *Endpoint) owns(a netip.Addr) bool {
	return slices.ContainsFunc(e.Own, func(p netip.Prefix) bool { return p.Addr() == a })
}

func (e *Endpoint) pairWith(peer int) *pair {
	if e.pending[peer] == nil {
		e.pending[peer] = &pair{Target: Target{Peer: peer}}
	}
	return e.pending[peer]
}

// endPair closes all that is left of the connecting of a peer.
func (e *Endpoint) endPair(p *pair) {
	for len(p.handshakes) > 0 {
		e.discard(p.handshakes[0])
	}
	for _, a := range p.attempts {
		a.closeProbe()
	}
	p.attempts = nil
	delete(e.pending, p.Peer)
}

// introduced reports whether the peer has named itself in a handshake that is still open.
func (p *pair) introduced() bool {
	return slices.ContainsFunc(p.handshakes, func(h *handshake) bool { return h.proof.Introduced() })
}

// startDue dials the addresses whose turn has come, unless a handshake has already reached the peer.
func (e *Endpoint) startDue(p *pair) {
	if p.introduced() {
		return
	}
	// A failure can end the pair, which empties attempts.
	for i := 0; i < len(p.attempts); i++ {
		a := p.attempts[i]
		if h := a.handshake; h != nil && h.hello == nil && e.clock-h.began < answerTime {
			return
		}
		if a.handshake != nil || a.failures >= mostFailures || a.due > e.clock {
			continue
		}
		if err := e.start(p, a); err != nil {
			e.attemptFailed(p, a, err, 0)
		}
	}
}

func (e *Endpoint) start(p *pair, a *attempt) error {
	fd, err := startConnect(a.Address)
	if err != nil {
		return err
	}
	h := &handshake{fd: fd, pair: p, attempt: a}
	h.proof, h.hello = e.secret.Begin(secure.Greeting{Self: e.Rank, Peer: p.Peer, TLS: e.Settings.TLS})
	a.handshake, p.handshakes = h, append(p.handshakes, h)
	if err = configure(fd, e.Settings.Silence); err == nil {
		err = h.sendHello()
	}
	if err == nil {
		err = e.add(h)
	}
	if err != nil {
		e.discard(h)
	}
	return err
}

// attemptFailed records the end of a handshake that lasted so long. Only a failure that speaks against the address counts.
func (e *Endpoint) attemptFailed(p *pair, a *attempt, err error, lasted time.Duration) {
	a.Err, a.due = err, e.clock+retryPause
	dropped := errors.Is(err, io.EOF) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE)
	switch {
	case errors.Is(err, secure.ErrMismatch):
		e.giveUp(p, p.tried())
	case isShortage(err):
		e.noteShortage(err)
		p.heard = e.clock
	case p.introduced(): // the peer may have chosen the other handshake
	case errors.Is(err, unix.ETIMEDOUT): // the silence setting decides
		a.Err = nil
	case dropped && lasted >= answerTime && !a.local: // as after a wait at a full listen queue
	default:
		a.failures++
		if i := slices.Index(p.attempts, a) + 1; a.failures == 1 && i < len(p.attempts) {
			p.attempts[i].due = min(p.attempts[i].due, e.clock)
		}
	}
}

func (p *pair) tried() (t reach.Tried) {
	for _, a := range p.attempts {
		t = append(t, a.Attempt)
	}
	return t
}

func (e *Endpoint) giveUp(p *pair, why error) {
	e.endPair(p)
	e.owner.Sever(p.Peer, why)
}
