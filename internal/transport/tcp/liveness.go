package tcp

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A peer that is being connected is lost only if every address fails, or if its host stops answering.
// The rank itself may take any time: it may be short of a CPU, or stopped in a debugger.
const (
	// The looks at whether the host answers start firstLook apart, and slow down to lastLook.
	firstLook = 200 * time.Millisecond
	lastLook  = 800 * time.Millisecond
	// A user is told of a host that has not answered for usualAnswer, and of a rank that has not for usualHandshake.
	usualAnswer    = 2 * time.Second
	usualHandshake = time.Minute
)

var errStopped = errors.New("its host answers, but the rank has not for a minute: it may be stopped, and is waited for")

// review is a pair's share of a tick.
func (e *Endpoint) review(p *pair) {
	if p.attempts == nil {
		if len(p.handshakes) == 0 {
			e.endPair(p)
		}
		return
	}
	if len(p.handshakes) == 0 && !slices.ContainsFunc(p.attempts, func(a *attempt) bool { return a.failures < mostFailures }) {
		e.giveUp(p, p.tried())
		return
	}
	if e.clock >= p.nextLook {
		e.look(p)
	}
	e.startDue(p)
}

// look notes whether the peer's host has answered since the last one, and acts on a long silence.
func (e *Endpoint) look(p *pair) {
	silence, pause := e.Settings.Silence, min(firstLook<<min(p.looks, 2), lastLook)
	if silence > 0 {
		pause = min(pause, silence/4)
	}
	p.looks, p.nextLook = p.looks+1, e.clock+pause
	open := false // a connection is up, and its host is not known to be silent
	for _, h := range p.handshakes {
		info, err := unix.GetsockoptTCPInfo(h.fd, unix.IPPROTO_TCP, unix.TCP_INFO)
		if err != nil || h.hello != nil || h.attempt != nil && h.attempt.local && !h.proof.Introduced() {
			continue
		}
		if info.Segs_in != h.segments {
			h.segments, p.heard = info.Segs_in, e.clock
		}
		open = open || !unanswered(info)
	}
	for _, a := range p.attempts {
		e.probe(p, a, !open)
	}
	switch quiet := e.clock - p.heard; {
	case !open && silence > 0 && quiet >= silence:
		e.giveUp(p, p.tried())
	case !open && quiet >= usualAnswer:
		e.warn(p.Peer, p.tried())
	case e.clock-p.began >= usualHandshake:
		e.warn(p.Peer, errStopped)
	}
}

// probe reads the result of an address's last call to the ProbePort, and makes another if that is wanted.
func (e *Endpoint) probe(p *pair, a *attempt, wanted bool) {
	h := a.handshake
	if a.probe >= 0 {
		result, _ := unix.GetsockoptInt(a.probe, unix.SOL_SOCKET, unix.SO_ERROR) // a failure leaves it 0
		if result == 0 && wanted && e.clock-a.probed < usualAnswer {
			return
		}
		a.closeProbe()
		if unix.Errno(result) == unix.ECONNREFUSED {
			p.heard = e.clock
			if h != nil && h.hello != nil && h.began < a.probed {
				// The earlier call met a full listen queue. The kernel would wait ever longer to repeat it.
				e.discard(h)
			}
		}
	}
	if wanted && h != nil && !a.local {
		a.probe, _ = startConnect(netip.AddrPortFrom(a.Address.Addr(), uint16(p.ProbePort))) // the next look tries again
		a.probed = e.clock
	}
}

func (a *attempt) closeProbe() {
	if a.probe >= 0 {
		closeSocket(a.probe)
		a.probe = -1
	}
}
