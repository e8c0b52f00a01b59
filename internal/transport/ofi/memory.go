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

// rdmaRead is the remaining part of a Read. One piece of it is in flight at a time.
type rdmaRead struct {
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
	r := netconn.MemoryRegion{Key: uint64(raw.At[C.struct_ofid_mr](uintptr(region)).key), Handle: uintptr(region)}
	if r.Key == C.OFI_KEY_NOTAVAIL {
		e.unregister(region)
		return netconn.MemoryRegion{}, false
	}
	if e.memoryMode&C.OFI_MR_VIRT_ADDR != 0 { // otherwise readers give offsets from the region's start
		r.Addr = uint64(addr)
	}
	return r, true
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
	s.peer, s.rdmaRead = p, rdmaRead{id, from, addr, n, region, desc}
	p.reads++
	e.active = true
	e.post(s)
	return true
}

// readPieceDone posts the next piece of a Read, or reports the end of the Read.
func (e *Endpoint) readPieceDone(s *slot, err error) {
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
	// Only the key protects the memory from other jobs. Some providers ignore it and make their
	// own.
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

// registerLocal registers memory for this rank's own operations, if the provider needs that.
func (e *Endpoint) registerLocal(addr uintptr, n int, access C.uint64_t) (region object, desc C.uintptr_t, err error) {
	if e.memoryMode&C.OFI_MR_LOCAL == 0 {
		return 0, 0, nil
	}
	region, err = e.register(addr, n, access)
	if err != nil {
		return 0, 0, err
	}
	return region, descriptorOf(region), nil
}

func descriptorOf(region object) C.uintptr_t {
	return raw.At[C.struct_ofid_mr](uintptr(region)).mem_desc
}

func (e *Endpoint) unregister(region object) {
	if e.regions[region] {
		delete(e.regions, region)
		C.fi_close(region)
	}
}

// minLocked is enough locked memory for the pool and a provider's own first buffers.
const minLocked = 32 << 20

// checkLockLimit fails now if the limit on locked memory is too low. A provider would find that
// only at its first connection, and might not report it. It tries a registration rather than
// comparing numbers, since the limit does not apply to every process or device.
func (e *Endpoint) checkLockLimit(o candidate) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit); err != nil || limit.Cur >= minLocked || o.class() != hardware {
		return err
	}
	memory, err := mapMemory(minLocked)
	if err != nil {
		return err
	}
	defer unix.Munmap(memory) //nolint:errcheck // it is mapped
	var region object
	if err := check("fi_mr_reg", C.fi_mr_reg(e.domain, C.uintptr_t(raw.Addr(&memory[0])), minLocked, C.OFI_RECV, 0, &region)); err != nil {
		return fmt.Errorf("%w: the limit on locked memory (memlock, ulimit -l) is %d KiB: make it unlimited, or at least %d", err, limit.Cur>>10, minLocked>>10)
	}
	C.fi_close(region)
	return nil
}
