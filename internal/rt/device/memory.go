package device

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// A context's pinned memory holds a bounce buffer, the table of moves, and then the pool for staging.
const (
	pinnedSize = 32 << 20
	bounceSize = 1 << 20
	tableSize  = maxMoves * int(unsafe.Sizeof(move{}))
)

// The scratch memory is this share of the device's, up to maxScratch.
const scratchShare, maxScratch = 128, 256 << 20

// open makes what every use of a context needs.
func (c *context) open() Result {
	if c.pinned != 0 {
		return 0
	}
	if c.memory == 0 {
		if result := c.call(driver.OpenContext, 0, 0, 0, 0, 0, 0, 0); result != 0 {
			return result
		}
	}
	// Unlike the driver's own pinned memory, ordinary pages can be read by CMA and by network cards.
	pinned := sys.Map(-1, 0, pinnedSize)
	sys.Advise(pinned, pinnedSize, unix.MADV_DONTFORK) // or a write after a fork could move a page, and leave the GPU with the old one
	result := c.call(driver.Pin, pinned, pinnedSize, raw.Addr(&c.inKernels), 0, 0, 0, 0)
	if result != 0 {
		sys.Unmap(pinned, pinnedSize)
		return result
	}
	c.pinned = pinned
	c.staging.start, c.staging.end = pinned+uintptr(bounceSize+tableSize), pinned+pinnedSize
	return 0
}

// forget drops what a context held, once the program has destroyed it.
func (c *context) forget() {
	if c.pinned != 0 {
		sys.Unmap(c.pinned, pinnedSize)
	}
	c.memory = 0
	clear(c.own[:])
	clear(raw.Bytes(raw.Addr(&c.resources), int(unsafe.Sizeof(c.resources))))
}

// reaches reports whether the GPU can use an address in the context's own work.
func (c *context) reaches(addr uintptr) bool {
	return addr-c.pinned < pinnedSize || buffer.OnDevice(addr) && contextOf(addr) == c
}

// Block is memory from one of a context's pools. The zero Block is none.
type Block struct {
	Addr uintptr
	pool raw.Ref[pool]
}

// Pinned returns n > 0 bytes of host memory that the GPU of the device address near copies to and from by itself, or none.
func Pinned(near uintptr, n int) (b Block) {
	mutex.Lock()
	if c := contextOf(near); c.open() == 0 {
		b = c.staging.take(n)
	}
	mutex.Unlock()
	return b
}

// Scratch returns n > 0 bytes on that GPU, or none.
func Scratch(near uintptr, n int) (b Block) {
	mutex.Lock()
	if c := contextOf(near); c.hasScratch() {
		b = c.scratch.take(n)
	}
	mutex.Unlock()
	return b
}

// hasScratch allocates the scratch memory on its first use.
func (c *context) hasScratch() bool {
	if c.scratch.start == 0 && !c.noScratch && c.open() == 0 {
		size := min(c.memory/scratchShare, maxScratch)
		c.noScratch = c.try(driver.Allocate, uintptr(size), raw.Addr(&c.address)) != 0
		if !c.noScratch {
			c.scratch.start = c.addressOf(c.address)
			c.scratch.end = c.scratch.start + uintptr(size)
		}
	}
	return c.scratch.start != 0
}

// Free gives a block back, unless it is none. The GPU has finished with it.
func (b *Block) Free() {
	if b.Addr != 0 {
		mutex.Lock()
		b.pool.Ptr().give(b.Addr)
		mutex.Unlock()
		*b = Block{}
	}
}

// pool allocates from one range, by first fit.
type pool struct {
	start, end uintptr
	count      int
	used       [256]struct{ start, end uintptr } // in order
}

// blockAlignment suits the GPU's widest accesses.
const blockAlignment = 256

func (p *pool) take(n int) Block {
	size, at, i := uintptr(n+blockAlignment-1)&^(blockAlignment-1), p.start, 0
	for ; i < p.count && p.used[i].start-at < size; i++ {
		at = p.used[i].end
	}
	if p.count == len(p.used) || p.end-at < size {
		return Block{}
	}
	copy(p.used[i+1:], p.used[i:p.count])
	p.count++
	p.used[i].start, p.used[i].end = at, at+size
	return Block{at, raw.RefTo(p)}
}

func (p *pool) holds(addr uintptr) bool { return addr-p.start < p.end-p.start }

// canSpare reports whether a block of n bytes would leave a quarter of the pool's bytes, and of its entries.
func (p *pool) canSpare(n int) bool {
	for i := range p.count {
		n += int(p.used[i].end - p.used[i].start)
	}
	return n <= int(p.end-p.start)/4*3 && p.count < len(p.used)/4*3
}

func (p *pool) longestGap() int {
	longest, at := uintptr(0), p.start
	for i := range p.count {
		longest, at = max(longest, p.used[i].start-at), p.used[i].end
	}
	return int(max(longest, p.end-at))
}

func (p *pool) give(addr uintptr) {
	for i := range p.count {
		if p.used[i].start == addr {
			copy(p.used[i:], p.used[i+1:p.count])
			p.count--
			return
		}
	}
}
