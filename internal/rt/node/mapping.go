package node

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/layout"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// A rank maps the control area when it starts, and everything else when it first uses it.

// dataFiles is where the rings and collective segments lie.
type dataFiles struct {
	fds         []int
	start, each int // the offset of the data in each file, and its size there
}

// mapRange maps size bytes of the data from an offset on. They may span files.
func (d *dataFiles) mapRange(offset, size int) (uintptr, syscall.Errno) {
	const access = unix.PROT_READ | unix.PROT_WRITE
	if offset%d.each+size <= d.each {
		return sys.Mmap(0, size, access, unix.MAP_SHARED, d.fds[offset/d.each], d.start+offset%d.each)
	}
	addr, errno := sys.Mmap(0, size, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS, -1, 0)
	for done := 0; done < size && errno == 0; {
		file, at := (offset+done)/d.each, (offset+done)%d.each
		n := min(size-done, d.each-at)
		_, errno = sys.Mmap(addr+uintptr(done), n, access, unix.MAP_SHARED|unix.MAP_FIXED, d.fds[file], d.start+at)
		if errno != 0 {
			sys.Unmap(addr, size)
		}
		done += n
	}
	return addr, errno
}

// MapRings maps the rings shared with the rank at an index, and returns the one to it and the one from it.
func (n *Node) MapRings(index int) (out, in uintptr) {
	up := sys.MustMap(n.data.mapRange(n.Rings.PairOffset(min(index, n.Index), max(index, n.Index)), n.Rings.PairSize()))
	down := up + uintptr(n.Rings.Size())
	switch {
	case index == n.Index:
		return up, up
	case index > n.Index:
		return up, down
	}
	return down, up
}

// MapRow maps a row of collective segments.
func (n *Node) MapRow(row int) (uintptr, syscall.Errno) {
	size := layout.RowSize(n.Ranks)
	return n.data.mapRange(layout.RingsSize(n.Ranks)+row*size, size)
}

// UsableRows returns how many rows of collective segments fit in the files, and in an eighth of ulimit -v.
func (n *Node) UsableRows() int {
	inFiles := uint64(len(n.data.fds)*n.data.each - layout.RingsSize(n.Ranks))
	return min(int(min(inFiles, sys.SoftLimit(unix.RLIMIT_AS)/8))/layout.RowSize(n.Ranks), layout.SegmentRows)
}

// MapControl maps size bytes of the control area from an offset on.
func (n *Node) MapControl(offset, size int) uintptr { return sys.Map(n.FD, n.offset+offset, size) }
