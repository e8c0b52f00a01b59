//go:build ofi && cgo

package ofi

/*
#cgo noescape fi_cq_read
#cgo nocallback fi_cq_read
#include "calls.h"
*/
import "C"

import (
	"fmt"
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/netconn"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Next implements netconn.Fabric.
func (e *Endpoint) Next() netconn.Event {
	if s := e.inUse; s != nil {
		e.inUse = nil
		e.post(s)
	}
	e.held = nil
	// Packets from outside the job make no events. Bounding the polls stops them from keeping the caller here.
	for polls := 0; e.returned == len(e.events); {
		e.events, e.returned = e.events[:0], 0
		if len(e.batch) > 0 {
			done := e.batch[0]
			e.batch = e.batch[1:]
			e.complete(e.completed(done.op_context), int(done.len), nil)
			continue
		}
		polls++
		if polls > 8 || !e.poll() {
			return netconn.Event{}
		}
	}
	next := &e.events[e.returned]
	e.returned++
	e.held, next.bytes = next.bytes, nil
	return next.Event
}

// event is a netconn.Event, with a reference that keeps its bytes alive.
type event struct {
	netconn.Event
	bytes []byte
}

func (e *Endpoint) report(v netconn.Event) { e.events = append(e.events, event{Event: v}) }

// fail reports, once, that the connection to p has broken. A nil p means that the endpoint itself
// has.
func (e *Endpoint) fail(p *peer, err error) {
	rank := -1
	if p != nil {
		if p.broken {
			return
		}
		rank, p.broken = p.rank, true
		e.setStalled(p, false)
	}
	e.report(netconn.Event{Kind: netconn.Failed, Peer: rank, Err: fmt.Errorf("libfabric's provider %s: %w", e.provider, err)})
}

// poll advances the provider, and reports whether that brought anything.
func (e *Endpoint) poll() bool {
	again := e.unposted
	e.unposted = e.unposted[:0] // post appends no more slots than the loop has read, so the array can be shared
	for _, s := range again {
		e.post(s)
	}
	switch n := C.fi_cq_read(e.cq, &e.completions[0], C.size_t(len(e.completions))); {
	case n > 0:
		e.batch = e.completions[:n]
	case n == -C.OFI_EAVAIL:
		e.readError()
	case n != 0 && n != -C.OFI_EAGAIN && n != -C.OFI_EINTR:
		e.fail(nil, check("fi_cq_read", n))
	default:
		return len(e.events) > 0
	}
	e.active = true
	return true
}

func (e *Endpoint) readError() {
	var entry C.struct_ofi_cq_err_entry
	if n := C.fi_cq_readerr(e.cq, &entry); n > 0 {
		// Some providers negate the code.
		why := check("a transfer failed", -max(entry.err, -entry.err, 1))
		e.complete(e.completed(entry.op_context), 0, fmt.Errorf("%w (the provider's code is %d)", why, entry.prov_errno))
	} else if n != 0 && n != -C.OFI_EAGAIN {
		e.fail(nil, check("fi_cq_readerr", n))
	}
}

// complete ends the operation in s, which is nil for an injected packet or a fault of the provider.
func (e *Endpoint) complete(s *slot, n int, err error) {
	switch {
	case s == nil:
		if err != nil {
			e.fail(nil, err)
		}
	case s.purpose == reading:
		e.readPieceDone(s, err)
	case s.purpose == sending:
		e.sent(s)
		if err != nil {
			e.fail(s.peer, err)
		}
	// Anyone can make a receive fail by sending a packet that is too long, so that is ignored. A
	// peer's send would fail too.
	case err == nil && e.accept(raw.Bytes(s.buffer, min(n, packetSize))):
		e.inUse = s
	default:
		e.post(s)
	}
}

// accept handles a received packet, and reports whether the first event points into it. A packet
// that arrives out of order is copied, so that its buffer can receive the missing ones.
func (e *Endpoint) accept(packet []byte) bool {
	p, number, err := e.parseHeader(packet)
	if err != nil {
		e.fail(nil, err)
	}
	if p == nil || number < p.received {
		return false
	}
	payload := packet[headerSize:]
	if number > p.received {
		if p.outOfOrder == nil {
			p.outOfOrder = map[uint64][]byte{}
		}
		p.outOfOrder[number] = slices.Clone(payload)
		return false
	}
	for bytes, more := payload, true; more; bytes, more = p.outOfOrder[p.received] {
		delete(p.outOfOrder, p.received)
		p.received++
		if len(bytes) == 0 {
			p.hasClosed = true
			continue
		}
		e.events = append(e.events, event{netconn.Event{Kind: netconn.Received, Peer: p.rank, Addr: raw.Addr(&bytes[0]), N: len(bytes)}, bytes})
	}
	return len(payload) > 0
}

// post gives the provider a receive or a read, now or once it has room.
func (e *Endpoint) post(s *slot) {
	var result C.int
	switch {
	case s.purpose == receiving:
		result = C.fi_recv(e.ep, C.uintptr_t(s.buffer), packetSize, e.desc, C.uintptr_t(s.context))
	case s.peer.broken:
		result = -C.OFI_ECANCELED
	default:
		result = C.fi_read(e.ep, C.uintptr_t(s.to), C.size_t(min(s.left, e.maxRead)), s.desc,
			s.peer.address, C.uint64_t(s.from.Addr), C.uint64_t(s.from.Key), C.uintptr_t(s.context))
	}
	switch {
	case result == 0:
		s.posted = true
	case result == -C.OFI_EAGAIN:
		e.unposted = append(e.unposted, s)
	case s.purpose == reading:
		e.readPieceDone(s, check("fi_read", result))
	default:
		e.fail(nil, check("fi_recv", result))
	}
}
