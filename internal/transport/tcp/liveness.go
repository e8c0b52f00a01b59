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
	// Checks of whether the host answers start minCheckPeriod apart, and slow down to
	// maxCheckPeriod.
	minCheckPeriod = 200 * time.Millisecond
	maxCheckPeriod = 800 * time.Millisecond
	// The user is warned of a host that has not answered for hostWarning, and of a rank that has
	// not for rankWarning.
	hostWarning = 2 * time.Second
	rankWarning = time.Minute
)

var errStopped = errors.New("its host answers, but the rank has not for a minute: it may be stopped, and is waited for")

// tickPeer does the periodic work for a pending peer.
func (e *Endpoint) tickPeer(p *pendingPeer) {
	if p.attempts == nil {
		if len(p.handshakes) == 0 {
			e.endPending(p)
		}
		return
	}
	if len(p.handshakes) == 0 && !slices.ContainsFunc(p.attempts, func(a *attempt) bool { return a.failures < maxFailures }) {
		e.giveUp(p, p.tried())
		return
	}
	if e.clock >= p.nextCheck {
		e.checkHost(p)
	}
	e.startDue(p)
}

// checkHost records whether the peer's host has answered since the last check. After a long silence
// it warns or gives up.
func (e *Endpoint) checkHost(p *pendingPeer) {
	silence, pause := e.Settings.Silence, min(minCheckPeriod<<min(p.checks, 2), maxCheckPeriod)
	if silence > 0 {
		pause = min(pause, silence/4)
	}
	p.checks++
	p.nextCheck = e.clock + pause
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
	case !open && quiet >= hostWarning:
		e.warn(p.Peer, p.tried())
	case e.clock-p.began >= rankWarning:
		e.warn(p.Peer, errStopped)
	}
}

// probe reads the result of an address's last connection to the ProbePort, and starts another if
// wanted.
func (e *Endpoint) probe(p *pendingPeer, a *attempt, wanted bool) {
	h := a.handshake
	if a.probe >= 0 {
		result, _ := unix.GetsockoptInt(a.probe, unix.SOL_SOCKET, unix.SO_ERROR) // a failure leaves it 0
		if result == 0 && wanted && e.clock-a.probed < hostWarning {
			return
		}
		a.closeProbe()
		if unix.Errno(result) == unix.ECONNREFUSED {
			p.heard = e.clock
			if h != nil && h.hello != nil && h.began < a.probed {
				// The earlier connect met a full listen queue, and the kernel would retry it at
				// ever longer intervals.
				e.discard(h)
			}
		}
	}
	if wanted && h != nil && !a.local {
		a.probe, _ = startConnect(netip.AddrPortFrom(a.Address.Addr(), uint16(p.ProbePort))) // the next check tries again
		a.probed = e.clock
	}
}

func (a *attempt) closeProbe() {
	if a.probe >= 0 {
		closeSocket(a.probe)
		a.probe = -1
	}
}
