package fabric

import (
	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// ReadsPerPeer bounds the slots that reads from one peer can hold.
const ReadsPerPeer = ReadSlots / 4

// Region is registered memory, which a peer can read.
type Region struct{ Addr, Key uint64 }

// registered is an entry in Endpoint.regions. It lives in the arena.
type registered struct {
	list.Node
	registration
}

// registration is the struct of that name in ofi/data_path.h.
type registration struct {
	object, desc uintptr
	key          uint64
}

// access is what a region is for. It is the enum of that name in ofi/data_path.h.
type access uintptr

const (
	forPackets access = iota
	forPeersToRead
	forReadingInto
)

// rdmaRead is the remaining part of a Read. One piece of it is in flight at a time.
type rdmaRead struct {
	id     uint32
	from   Region
	to     uintptr
	left   int
	region raw.Ref[registered] // or nil
	desc   uintptr
}

// register returns nil and libfabric's code if the provider refuses.
func (e *Endpoint) register(addr uintptr, n int, use access) (*registered, int) {
	r := arena.New[registered](&e.memory)
	if code := e.call(e.Library.Register, addr, uintptr(n), uintptr(use), raw.Addr(&r.registration), 0, 0, 0); code < 0 {
		arena.Delete(&e.memory, r)
		return nil, code
	}
	e.regions.Push(&r.Node)
	e.Regions++
	return r, 0
}

// Register lets peers read the n bytes at addr until Deregister. The handle is 0 if the provider refuses.
func (e *Endpoint) Register(addr uintptr, n int) (w Region, handle uintptr) {
	r, _ := e.register(addr, n, forPeersToRead)
	if r == nil {
		return Region{}, 0
	}
	w.Key = r.key
	if e.VirtualAddresses {
		w.Addr = uint64(addr)
	}
	return w, raw.Addr(r)
}

// Deregister undoes Register. It does nothing for the handle 0.
func (e *Endpoint) Deregister(handle uintptr) {
	if r := raw.At[registered](handle); r != nil && !e.closed {
		e.call(e.Library.Deregister, r.object, 0, 0, 0, 0, 0, 0)
		e.regions.Remove(&r.Node)
		e.Regions--
		arena.Delete(&e.memory, r)
	}
}

// Read starts to copy the first n bytes of a peer's region to addr, and a ReadDone event with the given id follows. It may refuse, and then has done nothing.
func (e *Endpoint) Read(rank int, from Region, addr uintptr, n int, id uint32) bool {
	p, s := e.peers.At(rank), list.Last[slot](&e.freeReads)
	if n == 0 || p.broken() || p.reads == ReadsPerPeer || s == nil {
		return false
	}
	s.peer, s.rdmaRead = raw.RefTo(p), rdmaRead{id: id, from: from, to: addr, left: n}
	if e.RegistersLocal {
		r, _ := e.register(addr, n, forReadingInto)
		if r == nil {
			return false
		}
		s.region, s.desc = raw.RefTo(r), r.desc
	}
	e.freeReads.Remove(&s.Node)
	e.Reads++
	p.reads++
	e.active = true
	e.post(s)
	return true
}

// readMore posts the next piece of a Read, or else describes its end in v and reports true.
func (e *Endpoint) readMore(s *slot, v *Event) bool {
	s.left -= e.MaxRead
	if s.left > 0 {
		s.to += uintptr(e.MaxRead)
		s.from.Addr += uint64(e.MaxRead)
		e.post(s)
		return false
	}
	e.endRead(s)
	v.Kind, v.Peer, v.ID = ReadDone, s.peer.Ptr().rank, s.id
	return true
}

func (e *Endpoint) endRead(s *slot) {
	e.Deregister(uintptr(s.region))
	e.Reads--
	s.peer.Ptr().reads--
	e.freeReads.Push(&s.Node)
}
