package tcp

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/multihome"
	"github.com/tutti-mpi/tutti/internal/secure"
)

const (
	// An address is given up after maxFailures attempts, which are retryPause apart.
	maxFailures = 3
	retryPause  = 200 * time.Millisecond
	// answerTime is how long other addresses wait once one has accepted the TCP connection.
	answerTime = time.Second
)

// Target is a peer, and where it listens.
type Target struct {
	Peer      int
	Addresses []netip.Addr
	Port      int
	// ProbePort is bound but does not listen, so a live host refuses connections to it. That tells
	// a live host from a dead one when the listen queue of Port is full, and connections to Port
	// are silently dropped.
	ProbePort int
}

// pendingPeer is a peer that is being connected, whichever rank dialed.
type pendingPeer struct {
	Target
	handshakes []*handshake
	attempts   []*attempt // one for each address, likeliest first; nil unless this rank wants the connection

	began, heard time.Duration // when this rank asked for the connection, and when the peer's host last answered
	nextCheck    time.Duration
	checks       int
}

// attempt is the state of dialing one address.
type attempt struct {
	multihome.Attempt
	handshake *handshake    // or nil
	due       time.Duration // when to dial next
	failures  int
	probe     int           // a socket that is connecting to the ProbePort, or -1
	probed    time.Duration // when the probe began
	// local says that this host has the address too, as with a docker0 on both, so whatever answers may not be the peer's host.
	local bool
}

// Dial starts to connect to peers. Each leads to one call that tells the owner of a socket or a
// failure, unless that call has been made.
func (e *Endpoint) Dial(targets ...Target) {
	for batch := range slices.Chunk(targets, 16) { // connections accepted between batches save dialing
		e.update(func() {
			for _, t := range batch {
				e.beginConnect(t)
			}
		})
	}
}

// beginConnect starts to dial a peer, unless it is connected or already being dialed.
func (e *Endpoint) beginConnect(t Target) {
	if e.connected[t.Peer] {
		return
	}
	p := e.pendingFor(t.Peer)
	if p.attempts != nil {
		return
	}
	p.Target = t
	p.began, p.heard, p.nextCheck = e.clock, e.clock, e.clock+minCheckPeriod
	for i, a := range e.dialer.Order(t.Addresses) {
		p.attempts = append(p.attempts, &attempt{
			Attempt: multihome.Attempt{Address: netip.AddrPortFrom(a, uint16(t.Port))},
			due:     e.clock + time.Duration(i)*multihome.Stagger, probe: -1, local: e.ambiguous(t, a),
		})
	}
	e.startDue(p)
}

// ambiguous reports whether dialing a, one of t's addresses, may reach this host instead of t's:
// this host has that address too, and t is on another host.
func (e *Endpoint) ambiguous(t Target, a netip.Addr) bool {
	own := func(a netip.Addr) bool {
		return slices.ContainsFunc(e.Own, func(p netip.Prefix) bool { return p.Addr() == a })
	}
	return own(a) && slices.ContainsFunc(t.Addresses, func(a netip.Addr) bool { return !own(a) })
}

func (e *Endpoint) pendingFor(peer int) *pendingPeer {
	if e.pending[peer] == nil {
		e.pending[peer] = &pendingPeer{Target: Target{Peer: peer}}
	}
	return e.pending[peer]
}

// endPending closes a pending peer's handshakes and probes, and forgets it.
func (e *Endpoint) endPending(p *pendingPeer) {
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
func (p *pendingPeer) introduced() bool {
	return slices.ContainsFunc(p.handshakes, func(h *handshake) bool { return h.proof.Introduced() })
}

// startDue dials the addresses whose turn has come, unless a handshake has already reached the peer.
func (e *Endpoint) startDue(p *pendingPeer) {
	if p.introduced() {
		return
	}
	// A failure can end the pending peer, which empties attempts.
	for i := 0; i < len(p.attempts); i++ {
		a := p.attempts[i]
		if h := a.handshake; h != nil && h.hello == nil && e.clock-h.began < answerTime {
			return
		}
		if a.handshake != nil || a.failures >= maxFailures || a.due > e.clock {
			continue
		}
		if err := e.start(p, a); err != nil {
			e.attemptFailed(p, a, err, 0)
		}
	}
}

func (e *Endpoint) start(p *pendingPeer, a *attempt) error {
	fd, err := startConnect(a.Address)
	if err != nil {
		return err
	}
	h := &handshake{fd: fd, pending: p, attempt: a}
	h.proof, h.hello = e.secret.Begin(secure.Params{Self: e.Rank, Peer: p.Peer, TLS: e.Settings.TLS})
	a.handshake = h
	p.handshakes = append(p.handshakes, h)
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

// attemptFailed records the failure of a handshake that ran for the given time. Only a failure that
// suggests a wrong address counts towards giving the address up.
func (e *Endpoint) attemptFailed(p *pendingPeer, a *attempt, err error, lasted time.Duration) {
	a.Err, a.due = err, e.clock+retryPause
	switch {
	case errors.Is(err, secure.ErrMismatch):
		e.giveUp(p, p.tried())
	case isShortage(err):
		e.noteShortage(err)
		p.heard = e.clock
	case p.introduced(): // the peer may have chosen the other handshake
	case errors.Is(err, unix.ETIMEDOUT): // the silence setting decides
		a.Err = nil
	case multihome.Dropped(err) && lasted >= answerTime && !a.local: // as happens after a wait in a full listen queue
	default:
		a.failures++
		if i := slices.Index(p.attempts, a) + 1; a.failures == 1 && i < len(p.attempts) {
			p.attempts[i].due = min(p.attempts[i].due, e.clock)
		}
	}
}

func (p *pendingPeer) tried() (t multihome.Tried) {
	for _, a := range p.attempts {
		t = append(t, a.Attempt)
	}
	return t
}

func (e *Endpoint) giveUp(p *pendingPeer, why error) {
	e.endPending(p)
	e.owner.Disconnect(p.Peer, why)
}
