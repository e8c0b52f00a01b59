package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

const (
	// MaxRequests is the most requests that a rank can hold at once.
	MaxRequests = 1 << 26
	// AlwaysComplete is the number of a request that is always complete, and that no Free ends.
	// It can stand for any number of operations that needed no request.
	AlwaysComplete = 0

	blockLength = 1 << 12 // requests
	// A pool of more than manyBlocks gives pages back each time the requests in use have halved. It keeps keptBlocks.
	manyBlocks, keptBlocks = 8, 2
)

// requestPool numbers requests, so that peers and C handles can name them. A request never moves.
type requestPool struct {
	memory *arena.Arena
	posted *match.Posted
	blocks arena.Vector[Request] // the first of each
	spare  raw.Ref[list.Node]    // a stack of unused requests

	made, used uint32
	trimBelow  uint32 // the value of used at which pages are worth giving back
	trimmed    int    // blocks whose pages have been
}

//go:nocheckptr
func (p *requestPool) at(id uint32) *Request {
	// Spelled out, so that its callers can be inlined.
	block := *(*uintptr)(unsafe.Add(nil, p.blocks.Items+8*uintptr(id/blockLength)))
	return (*Request)(unsafe.Add(nil, block+uintptr(id%blockLength)*unsafe.Sizeof(Request{})))
}

// get returns an inactive request, which the caller holds.
//
//tutti:inline
func (p *requestPool) get(mode Mode) *Request {
	if p.spare == 0 {
		p.grow()
	}
	r := raw.At[Request](uintptr(p.spare))
	p.spare = r.Next
	p.used++
	r.phase, r.mode = inactive, mode
	r.flags = flags{}
	r.held = true
	r.parent = 0
	r.buffer = buffer.Buffer{}
	r.Status.clear()
	return r
}

// start returns a running request that has no peer of its own.
//
//tutti:inline
func (p *requestPool) start(mode Mode, owner int32, caller uintptr) *Request {
	r := p.get(mode)
	r.phase, r.Owner, r.Caller = running, owner, caller
	r.Key, r.children, r.run = match.Key{}, 0, 0
	return r
}

func (p *requestPool) grow() {
	if p.blocks.Len-p.trimmed > manyBlocks {
		p.trimBelow = p.used / 2
	}
	if p.trimmed > 0 {
		block := keptBlocks
		for !p.isTrimmed(block) {
			block++
		}
		p.trimmed--
		p.collect(block)
		return
	}
	if p.made == MaxRequests {
		sys.Die("tutti: a rank holds 67,108,864 requests, the most that it can: complete or free some\n")
	}
	if p.made%blockLength == 0 {
		p.blocks.Push(p.memory, raw.At[Request](p.memory.Permanent(blockLength*int(unsafe.Sizeof(Request{})))))
	}
	r := p.at(p.made)
	r.id = p.made
	p.made++
	p.spare = raw.RefTo(&r.Node)
}

// isTrimmed reports whether a block reads as zeroes: as unused requests that have lost their numbers.
func (p *requestPool) isTrimmed(block int) bool { return block > 0 && p.blocks.At(block).id == 0 }

// trim gives back the pages of the full blocks in which no request is in use.
func (p *requestPool) trim() {
	p.spare, p.trimBelow = 0, 0
	for block := p.blocks.Len - 1; block >= 0; block-- {
		switch {
		case p.isTrimmed(block):
		case block >= keptBlocks && block < int(p.made/blockLength) && p.allUnused(block):
			arena.Discard(raw.Addr(p.blocks.At(block)))
			p.trimmed++
		default:
			p.collect(block)
		}
	}
	if p.blocks.Len-p.trimmed > 2*keptBlocks {
		p.trimBelow = p.used / 2
	}
	p.posted.Shrink()
}

func (p *requestPool) allUnused(block int) bool {
	for i := range blockLength {
		if p.at(uint32(block*blockLength+i)).phase != unused {
			return false
		}
	}
	return true
}

// collect numbers the unused requests of a block and makes them spare, with the lowest on top.
func (p *requestPool) collect(block int) {
	start := uint32(block * blockLength)
	for id := min(start+blockLength, p.made); id > start; {
		id--
		if r := p.at(id); r.phase == unused {
			r.id = id
			r.Next, p.spare = p.spare, raw.RefTo(&r.Node)
		}
	}
}
