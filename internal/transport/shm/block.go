package shm

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/machine"
)

// Block is memory that any rank of a node can map, given its Offset and Size. It is a range of the
// node's first file, beyond the engines' part. Where ulimit -f leaves no room there, it is a System
// V segment, and Offset is negative.
type Block struct {
	Offset, Size int
	attached     unsafe.Pointer // in the rank that made a segment, a mapped page that keeps it in existence
}

// blockUnit is the largest page size of the supported machines.
const blockUnit = 64 << 10

func wholeUnits(n int) int { return (n + blockUnit - 1) &^ (blockUnit - 1) }

func (b Block) end() int { return b.Offset + wholeUnits(b.Size) }

// Reserve returns a zeroed block. Each page is allocated when first touched, and so on the NUMA
// node of the rank that touches it.
func Reserve(fd, size int) (b Block, err error) {
	var system unix.Sysinfo_t
	if unix.Sysinfo(&system) == nil && uint64(size)/uint64(system.Unit) > system.Totalram+system.Totalswap {
		return b, errors.New("that is more than the machine's memory")
	}
	var file unix.Stat_t
	if err := unix.Fstat(fd, &file); err != nil {
		return b, err
	}
	if err := withHeader(fd, func(h *header) { b = h.take(int(file.Size), size) }); err != nil {
		return Block{}, err
	}
	if b.Offset == 0 {
		return newSegment(fd, size)
	}
	// Unlike ftruncate, this cannot shorten what another rank has just lengthened.
	if err := fault.RetryEINTR(func() error { return unix.Fallocate(fd, 0, int64(b.end()-1), 1) }); err != nil {
		b.Release(fd)
		return Block{}, err
	}
	return b, nil
}

// take allocates the next size bytes of the file. It returns the zero Block if they would exceed
// ulimit -f.
func (h *header) take(fileSize, size int) Block {
	h.end.CompareAndSwap(0, int64(wholeUnits(fileSize)))
	for limit := machine.FileSizeLimit(); ; {
		b := Block{Offset: int(h.end.Load()), Size: size}
		if b.end() > limit {
			return Block{}
		}
		if h.end.CompareAndSwap(int64(b.Offset), int64(b.end())) {
			return b
		}
	}
}

// Release frees the block's pages. The rank that reserved it calls this, once no rank will touch it
// again.
func (b Block) Release(fd int) {
	if b.Offset < 0 {
		_ = unix.MunmapPtr(b.attached, blockUnit) // the segment goes with its last mapping
		return
	}
	punch := func() error {
		return unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(b.Offset), int64(b.end()-b.Offset))
	}
	// If either fails, the block stays out of use until the job ends.
	if fault.RetryEINTR(punch) == nil {
		_ = withHeader(fd, func(h *header) { h.end.CompareAndSwap(int64(b.end()), int64(b.Offset)) })
	}
}

// Map maps the block. The caller unmaps it with unix.Munmap.
func (b Block) Map(fd int) ([]byte, error) {
	if b.Offset < 0 {
		return b.mapSegment(fd)
	}
	memory, err := unix.Mmap(fd, int64(b.Offset), b.Size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return memory, machine.ExplainMapping(err)
}

// withHeader maps the file's header for the duration of a call to use.
func withHeader(fd int, use func(*header)) error {
	memory, err := Block{Size: int(unsafe.Sizeof(header{}))}.Map(fd)
	if err != nil {
		return err
	}
	use((*header)(unsafe.Pointer(&memory[0])))
	return unix.Munmap(memory)
}
