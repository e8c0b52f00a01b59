//go:build ofi && cgo

package ofi

// #include "calls.h"
import "C"

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

const (
	packetSize = 8<<10 + 256 // an eager message fits, with its headers
	injectSize = 256

	receiveSlots = 64
	sendSlots    = 64
	readSlots    = 256
	allSlots     = receiveSlots + sendSlots + readSlots

	contextSize = C.sizeof_struct_ofi_context2
)

type purpose uint8

const (
	receiving purpose = iota
	sending
	reading
)

// slot is the state of one operation that can be posted to the provider.
type slot struct {
	purpose purpose
	posted  bool
	context uintptr // identifies it in a completion, and is the provider's scratch space until then
	buffer  uintptr // a packet; unused by a read
	peer    *peer   // of a send or a read
	rdmaRead
}

// pool holds the slots and their memory: all the contexts, one packet to inject from, then the
// buffers.
type pool struct {
	memory               []byte
	desc                 C.uintptr_t // of its registration
	scratch              uintptr
	slots                [allSlots]slot
	freeSends, freeReads []*slot
}

func (e *Endpoint) fillPool(receives int) (err error) {
	const size = allSlots*contextSize + injectSize + (receiveSlots+sendSlots)*packetSize
	e.memory, err = mapMemory(size)
	if err != nil {
		return err
	}
	base := raw.Addr(&e.memory[0])
	// A provider without FI_MR_LOCAL takes a descriptor too, and may otherwise register each buffer at each call.
	region, err := e.register(base, size, C.OFI_SEND|C.OFI_RECV)
	if err != nil {
		return err
	}
	e.desc = descriptorOf(region)
	e.scratch = base + allSlots*contextSize
	for i := range e.slots {
		s := &e.slots[i]
		s.context = base + uintptr(i)*contextSize
		if i >= receiveSlots+sendSlots {
			s.purpose = reading
			e.freeReads = append(e.freeReads, s)
			continue
		}
		s.buffer = e.scratch + injectSize + uintptr(i)*packetSize
		if i >= receiveSlots {
			s.purpose = sending
			e.freeSends = append(e.freeSends, s)
		} else if i < receives {
			e.post(s)
		}
	}
	if len(e.events) > 0 {
		return e.events[0].Err
	}
	return nil
}

// mapMemory returns memory that a forked child does not share.
func mapMemory(size int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, fmt.Errorf("mapping %d bytes: %w", size, err)
	}
	return memory, unix.Madvise(memory, unix.MADV_DONTFORK)
}

// completed marks the slot that a completion names as no longer posted, and returns it, or nil.
func (p *pool) completed(context C.uintptr_t) *slot {
	i := (uintptr(context) - p.slots[0].context) / contextSize
	if i >= allSlots || !p.slots[i].posted {
		return nil
	}
	p.slots[i].posted = false
	return &p.slots[i]
}

func pop(free *[]*slot) *slot {
	last := len(*free) - 1
	s := (*free)[last]
	*free = (*free)[:last]
	return s
}
