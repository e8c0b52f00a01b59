package device

import (
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Between two processes on a node, one maps the other's device memory, and copies. Mapping takes far longer than a copy, so the mapping is kept.
// But CUDA forbids freeing memory that another process maps, and tells nobody of a free. So a message goes through the sender's
// scratch memory, which lasts as long as its context. Of the program's own memory only a window's part is offered: see parts.go.

// Handle lets another process map an allocation.
type Handle [8]uint64

// allocation is struct allocation of cuda/driver.h.
type allocation struct {
	id         uint64 // no other in the process ever has it
	base       uintptr
	size       int
	exportable bool
}

// Offer tells a rank on the node how to reach some contiguous device memory.
type Offer struct {
	Handle         Handle
	ID             uint64
	Base           uintptr // of the allocation, as a device address of its owner's
	Size           int
	Offset, Length int // of the bytes in it
	GPU            [2]uint64
	Scratch        bool
}

// SameGPU reports whether the offered memory is on the GPU of a device address.
func (o *Offer) SameGPU(addr uintptr) bool {
	mutex.Lock()
	c := contextOf(addr)
	same := c.open() == 0 && c.gpu == o.GPU
	mutex.Unlock()
	return same
}

// PointAt makes an offer one of the n bytes at a device address in its allocation.
func (o *Offer) PointAt(addr uintptr, n int) { o.Offset, o.Length = int(addr-o.Base), n }

// OfferMessage makes o an offer of the scratch memory in b's context, or reports false if there is none that a peer could map.
//
// The offer holds all of b or none of it. It holds b if that lies in the scratch memory, or if a packed copy leaves
// a quarter of that to other uses. The caller frees the copy once the peer has the message.
// With mayOverlap, no copy is made of a message that is longer than the block that ChunkSpace would give it.
func OfferMessage(o *Offer, b buffer.Buffer, mayOverlap bool) (copied Block, offered bool) {
	c, size := contextOf(b.Addr()), b.Size()
	began := beginWork()
	offered = c.exportScratch()
	*o = c.exported
	switch {
	case !offered:
	case b.Layout() == nil && c.scratch.holds(b.Addr()):
		o.PointAt(b.Addr(), size)
	case mayOverlap && size > o.Size/chunkShare, !c.scratch.canSpare(size):
	default:
		copied = c.scratch.take(size)
		if copied.Addr != 0 && c.waitAfter(c.start(buffer.Bytes(copied.Addr, size), b)) == 0 {
			o.PointAt(copied.Addr, size)
		}
	}
	endWork(began, &withinTime)
	return copied, offered
}

// The chunks of one message get this share of the longest gap in the scratch memory, or sharedChunkShare between two ranks on one GPU.
const chunkShare, sharedChunkShare = 4, 2

// ChunkSpace returns scratch memory, and its size, for the chunks of a message of n bytes at a device address; or none. Each half of it is aligned.
func ChunkSpace(near uintptr, n int, sharesGPU bool) (b Block, size int) {
	const unit, minSize = 2 * blockAlignment, 128 << 10 // with less, the way through the host has fewer waits
	share := chunkShare
	if sharesGPU {
		share = sharedChunkShare
	}
	mutex.Lock()
	p := &contextOf(near).scratch
	if size = p.longestGap() / share &^ (unit - 1); size >= minSize {
		size = min(size, (n+unit-1)&^(unit-1))
		b = p.take(size)
	}
	mutex.Unlock()
	return b, size
}

// exportScratch reports whether c.exported is an offer of the scratch memory.
func (c *context) exportScratch() bool {
	if c.exported.ID == 0 && c.hasScratch() && c.offer(&c.exported, buffer.Bytes(c.scratch.start, 1)) {
		c.exported.Length, c.exported.Scratch = 0, true
	}
	return c.exported.ID != 0
}

// describe sets c.allocation, and reports whether all of b is contiguous in one allocation that can be exported.
func (c *context) describe(b buffer.Buffer) bool {
	a, addr := &c.allocation, buffer.Bare(b.Addr())
	return b.Layout() == nil && c.open() == 0 && c.try(driver.Describe, addr, raw.Addr(a)) == 0 &&
		a.exportable && addr >= a.base && int(addr-a.base) <= a.size-b.Size()
}

// offer makes o an offer of b itself, or leaves it alone and reports false.
func (c *context) offer(o *Offer, b buffer.Buffer) bool {
	a := &c.allocation
	if !c.describe(b) || c.try(driver.Export, a.base, raw.Addr(&c.ipcHandle)) != 0 {
		return false
	}
	o.Handle, o.ID, o.Base, o.Size, o.GPU = c.ipcHandle, a.id, c.addressOf(a.base), a.size, c.gpu
	o.PointAt(b.Addr(), b.Size())
	return true
}
