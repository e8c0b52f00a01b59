//go:build ofi && cgo

package ofi

// #include "calls.h"
import "C"

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/netconn"
)

const (
	minSleep   = 50 * time.Microsecond
	maxSleep   = 20 * time.Millisecond
	lingerTime = time.Second
)

// Descriptor implements netconn.Fabric.
func (e *Endpoint) Descriptor() int { return e.descriptor }

// PrepareSleep implements netconn.Fabric. It also returns 0 if a Send that was refused may now succeed.
func (e *Endpoint) PrepareSleep() int64 {
	if e.room || e.inUse != nil || len(e.batch) > 0 || e.returned < len(e.events) {
		e.room = false
		return 0
	}
	result := C.int(0)
	if e.wakes {
		result = C.fi_trywait(e.fabric, e.cq)
		if result == -C.OFI_EAGAIN {
			return 0
		}
	}
	limit := maxSleep
	// No event says when a provider will accept an operation that it has refused.
	if e.wakes && result == 0 && e.stalled == 0 && len(e.unposted) == 0 {
		limit = e.traits.sleepLimit
	}
	if limit == 0 {
		return -1
	}
	if e.active || e.quietSince.IsZero() {
		e.active, e.quietSince = false, time.Now()
	}
	// A timed sleep then adds at most a quarter to a wait.
	return int64(min(max(time.Since(e.quietSince)/4, minSleep), limit))
}

// sleep waits until there may be work, for no longer than limit.
func (e *Endpoint) sleep(limit time.Duration) {
	if period := time.Duration(e.PrepareSleep()); period >= 0 {
		limit = min(limit, period)
	}
	timeout := unix.NsecToTimespec(int64(max(limit, 0)))
	_, _ = unix.Ppoll([]unix.PollFd{{Fd: int32(e.descriptor), Events: unix.POLLIN}}, &timeout, nil) // an early end is harmless
}

// linger ends each stream with an empty packet, and waits until those have arrived. Closing the
// endpoint drops what is in flight, and only a later packet's completion shows that an injected one
// has arrived.
func (e *Endpoint) linger() {
	waiting := slices.DeleteFunc(slices.Clone(e.peers), func(p *peer) bool { return p == nil || !p.added || p.sent+p.received == 0 })
	told := map[*peer]bool{}
	for deadline := time.Now().Add(lingerTime); len(waiting) > 0 && time.Now().Before(deadline); {
		if e.Next().Kind != netconn.NoEvent {
			continue
		}
		waiting = slices.DeleteFunc(waiting, func(p *peer) bool {
			if p.hasClosed {
				return true
			}
			told[p] = told[p] || e.sendPacket(p, nil, C.OFI_TRANSMIT_COMPLETE)
			return p.broken || told[p] && p.sends == 0
		})
		if len(waiting) > 0 {
			e.sleep(time.Until(deadline))
		}
	}
}
