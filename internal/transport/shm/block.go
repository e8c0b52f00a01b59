package shm

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Block is a stretch of a node's file, beyond the engines' part, that any of its ranks can map.
type Block struct{ Offset, Size int }

// blockUnit is the largest page size of the supported machines.
const blockUnit = 64 << 10

func wholeUnits(n int) int { return (n + blockUnit - 1) &^ (blockUnit - 1) }

func (b Block) end() int { return b.Offset + wholeUnits(b.Size) }

// Reserve returns a block of zeroes. Its pages are made when they are first touched, so on that rank's NUMA node.
func Reserve(fd, size int) (b Block, err error) {
	var machine unix.Sysinfo_t
	if unix.Sysinfo(&machine) == nil && uint64(size)/uint64(machine.Unit) > machine.Totalram+machine.Totalswap {
		return b, errors.New("that is more than the machine's memory")
	}
	var file unix.Stat_t
	var limit unix.Rlimit
	if err := errors.Join(unix.Fstat(fd, &file), unix.Getrlimit(unix.RLIMIT_FSIZE, &limit)); err != nil {
		return b, err
	}
	if err := withRoll(fd, func(r *roll) {
		r.end.CompareAndSwap(0, int64(wholeUnits(int(file.Size))))
		b = Block{int(r.end.Add(int64(wholeUnits(size)))) - wholeUnits(size), size}
	}); err != nil {
		return b, err
	}
	if uint64(b.end()) > limit.Cur { // the kernel would answer with a signal
		err = fmt.Errorf("shared memory would reach %d bytes, beyond the limit on a file's size (see ulimit -f)", b.end())
	} else { // unlike ftruncate, this cannot shorten what another rank has just lengthened
		err = retry(func() error { return unix.Fallocate(fd, 0, int64(b.end()-1), 1) })
	}
	if err != nil {
		b.Release(fd)
		return Block{}, err
	}
	return b, nil
}

// Release gives the block's pages back. No rank may touch it again.
func (b Block) Release(fd int) {
	punch := func() error {
		return unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(b.Offset), int64(b.end()-b.Offset))
	}
	// If either fails, the block stays out of use until the job ends.
	if retry(punch) == nil {
		_ = withRoll(fd, func(r *roll) { r.end.CompareAndSwap(int64(b.end()), int64(b.Offset)) })
	}
}

// Map returns the block's bytes, for unix.Munmap.
func (b Block) Map(fd int) ([]byte, error) {
	return unix.Mmap(fd, int64(b.Offset), b.Size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func withRoll(fd int, use func(*roll)) error {
	memory, err := Block{Size: int(unsafe.Sizeof(roll{}))}.Map(fd)
	if err != nil {
		return err
	}
	use((*roll)(unsafe.Pointer(&memory[0])))
	return unix.Munmap(memory)
}
