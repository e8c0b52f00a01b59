//go:build ofi && cgo

package ofi

// #include "calls.h"
import "C"

import "github.com/tutti-mpi/tutti/internal/rt/raw"

type fabricAddress = C.uint64_t

const (
	sendsPerPeer = 16
	// An injected packet has no completion, so after this many comes one that has. That bounds how
	// much of the provider's own queue a stuck peer can fill.
	injectRun = 7
)

// Send implements netconn.Fabric.
func (e *Endpoint) Send(rank int, addr uintptr, n int) int {
	p, taken := e.peers[rank], 0
	for taken < n {
		part := min(n-taken, e.maxPacket-headerSize)
		if !e.sendPacket(p, raw.Bytes(addr+uintptr(taken), part), 0) {
			break
		}
		taken += part
	}
	return taken
}

// maySend reports whether p may use another send slot. The last half of them is kept for peers that
// have none.
func (e *Endpoint) maySend(p *peer) bool {
	if p.sends == 0 {
		return len(e.freeSends) > 0
	}
	return p.sends < sendsPerPeer && len(e.freeSends) > sendSlots/2
}

func (e *Endpoint) sendPacket(p *peer, payload []byte, flags C.uint64_t) bool {
	size := headerSize + len(payload)
	fill := func(buffer uintptr) C.uintptr_t {
		packet := raw.Bytes(buffer, size)
		e.writeHeader(packet, p)
		copy(packet[headerSize:], payload)
		return C.uintptr_t(buffer)
	}
	var result C.int
	switch {
	case p.broken:
		return false
	case size <= e.maxInject && p.injected < injectRun && flags == 0:
		result = C.fi_inject(e.ep, fill(e.scratch), C.size_t(size), p.address)
		if result == 0 {
			p.injected++
		}
	case e.maySend(p):
		s := e.freeSends[len(e.freeSends)-1]
		result = C.fi_send(e.ep, fill(s.buffer), C.size_t(size), e.desc, p.address, C.uintptr_t(s.context), flags)
		if result == 0 {
			pop(&e.freeSends)
			s.posted, s.peer = true, p
			p.sends++
			p.injected = 0
		}
	default:
		e.refused = true
		return false
	}
	e.setStalled(p, result == -C.OFI_EAGAIN)
	if result == 0 {
		p.sent++
		e.active = true
	} else if !p.stalled {
		e.fail(p, check("sending", result))
	}
	return result == 0
}

func (e *Endpoint) setStalled(p *peer, stalled bool) {
	if stalled && !p.stalled {
		e.stalled++
		e.active = true
	} else if p.stalled && !stalled {
		e.stalled--
	}
	p.stalled = stalled
}

// sent frees a slot whose send has ended.
func (e *Endpoint) sent(s *slot) {
	s.peer.sends--
	e.freeSends = append(e.freeSends, s)
	e.room, e.refused = e.room || e.refused, false
}
