//go:build ofi && cgo

package ofi

// #include "calls.h"
import "C"

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/netconn"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

const readsPerPeer = readSlots / 4

// fetch is what is left of a Read. It has one piece under way at a time.
type fetch struct {
	id     uint32
	from   netconn.MemoryRegion
	to     uintptr
	left   int
	region object
	desc   C.uintptr_t
}

// Register implements netconn.Fabric.
func (e *Endpoint) Register(addr uintptr, n int) (netconn.MemoryRegion, bool) {
	region, err := e.register(addr, n, C.OFI_REMOTE_READ)
	if err != nil {
		return netconn.MemoryRegion{}, false
	}
	w := netconn.MemoryRegion{Key: uint64(raw.At[C.struct_ofid_mr](uintptr(region)).key), Handle: uintptr(region)}
	if w.Key == C.OFI_KEY_NOTAVAIL {
		e.unregister(region)
		return netconn.MemoryRegion{}, false
	}
	if e.memoryMode&C.OFI_MR_VIRT_ADDR != 0 { // or else readers count from its start
		w.Addr = uint64(addr)
	}
	return w, true
}

// Deregister implements netconn.Fabric.
func (e *Endpoint) Deregister(handle uintptr) { e.unregister(object(handle)) }

// Read implements netconn.Fabric.
func (e *Endpoint) Read(rank int, from netconn.MemoryRegion, addr uintptr, n int, id uint32) bool {
	p := e.peers[rank]
	if n == 0 || p.broken || p.reads == readsPerPeer || len(e.freeReads) == 0 {
		return false
	}
	region, desc, err := e.registerLocal(addr, n, C.OFI_READ)
	if err != nil {
		return false
	}
	s := pop(&e.freeReads)
	s.peer, s.fetch = p, fetch{id, from, addr, n, region, desc}
	p.reads++
	e.active = true
	e.post(s)
	return true
}

// fetched follows each piece of a Read.
func (e *Endpoint) fetched(s *slot, err error) {
	s.left -= e.maxRead
	if err == nil && s.left > 0 {
		s.to += uintptr(e.maxRead)
		s.from.Addr += uint64(e.maxRead)
		e.post(s)
		return
	}
	e.unregister(s.region)
	s.peer.reads--
	e.freeReads = append(e.freeReads, s)
	if err != nil {
		e.fail(s.peer, err)
	} else {
		e.report(netconn.Event{Kind: netconn.ReadDone, Peer: s.peer.rank, ID: s.id})
	}
}

func (e *Endpoint) register(addr uintptr, n int, access C.uint64_t) (region object, err error) {
	// The key is all that keeps a stranger from the memory. Some providers make their own instead.
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	key := binary.LittleEndian.Uint64(random[:]) & e.keyMask
	if err := check("fi_mr_reg", C.fi_mr_reg(e.domain, C.uintptr_t(addr), C.size_t(n), access, C.uint64_t(key), &region)); err != nil {
		return 0, err
	}
	e.regions[region] = true
	if e.memoryMode&C.OFI_MR_ENDPOINT != 0 {
		if C.fi_bind(region, e.ep, 0) < 0 || C.fi_control(region, C.OFI_ENABLE, nil) < 0 {
			e.unregister(region)
			return 0, errors.New("cannot bind registered memory to the endpoint")
		}
	}
	return region, nil
}

// registerLocal prepares memory that only this rank will name. Not every provider needs that.
func (e *Endpoint) registerLocal(addr uintptr, n int, access C.uint64_t) (region object, desc C.uintptr_t, err error) {
	if e.memoryMode&C.OFI_MR_LOCAL == 0 {
		return 0, 0, nil
	}
	region, err = e.register(addr, n, access)
	if err != nil {
		return 0, 0, err
	}
	return region, raw.At[C.struct_ofid_mr](uintptr(region)).mem_desc, nil
}

func (e *Endpoint) unregister(region object) {
	if e.regions[region] {
		delete(e.regions, region)
		C.fi_close(region)
	}
}

// leastLocked covers the pool and a provider's own first buffers.
const leastLocked = 32 << 20

// checkLockLimit finds now what a provider would only at its first connection, and might not report.
// It tries rather than compares, since the limit does not bind every process or device.
func (e *Endpoint) checkLockLimit(o offer) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit); err != nil || limit.Cur >= leastLocked || o.class() != hardware {
		return err
	}
	memory, err := mapMemory(leastLocked)
	if err != nil {
		return err
	}
	defer unix.Munmap(memory) //nolint:errcheck // it is mapped
	var region object
	if err := check("fi_mr_reg", C.fi_mr_reg(e.domain, C.uintptr_t(raw.Addr(&memory[0])), leastLocked, C.OFI_RECV, 0, &region)); err != nil {
		return fmt.Errorf("%w: the limit on locked memory (memlock, ulimit -l) is %d KiB: make it unlimited, or at least %d", err, limit.Cur>>10, leastLocked>>10)
	}
	C.fi_close(region)
	return nil
}
