package engine

import (
	"math/bits"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The ranks of a node share one sparse file:
//
//	| control: node header, rank control blocks, wait records, decisions | data: two rings a pair, rows of collective segments | windows |
//
// Where ulimit -f allows no file of that size, the data lies in further files of equal size, end to end.
// A rank maps the control area when it starts, and a pair's rings or a row when it first uses them.

// MaxNodeRanks is the most ranks that can share a node.
const MaxNodeRanks = 4096

// pageSize is the largest page size of the supported machines.
const pageSize = 64 << 10

// machinePage is the page size of this one.
var machinePage = syscall.Getpagesize()

// shapeFor shrinks the rings as ranks multiply, since each rank may use one to every other.
func shapeFor(ranks int) ringShape {
	share := 1 << bits.Len(uint(ranks-1))
	return ringShape{
		records: min(max(2048/share, 64), 256),
		data:    min(max(4<<20/share, 4*eagerLimit), 256<<10),
	}
}

func wholePages(n int) int { return (n + pageSize - 1) &^ (pageSize - 1) }

func stationsSize(ranks int) int {
	return wholePages(int(unsafe.Sizeof(lobby{})) + ranks*int(unsafe.Sizeof(station{})))
}

func notesStart(ranks int) int { return stationsSize(ranks) }

func decisionsStart(ranks int) int { return notesStart(ranks) + wholePages(ranks*noteSize) }

func decisionsStride() int { return max(decisionsSize, machinePage) }

func pairSize(s ringShape) int { return (2*s.size() + machinePage - 1) &^ (machinePage - 1) }

// ControlSize returns the bytes of a node's control area.
func ControlSize(ranks int) int { return decisionsStart(ranks) + wholePages(ranks*decisionsStride()) }

// RingsSize returns the bytes of all a node's rings, which is the least data that it can run with.
func RingsSize(ranks int) int { return wholePages(ranks * (ranks + 1) / 2 * pairSize(shapeFor(ranks))) }

// DataSize returns the most data that a node can use. With less, fewer communicators have collective segments.
func DataSize(ranks int) int {
	if ranks == 1 {
		return RingsSize(1)
	}
	return RingsSize(ranks) + shelfRows*rowSize(ranks)
}

// SharedSize returns how much of a single shared file the engines of a node need.
func SharedSize(ranks int) int { return ControlSize(ranks) + DataSize(ranks) }

// dataFiles is where a node's data lies.
type dataFiles struct {
	fds         []int
	start, each int // the offset of the data in each file, and its size there
}

// mapRange maps size bytes of the data from an offset on.
func (d *dataFiles) mapRange(offset, size int) (uintptr, syscall.Errno) {
	const access = unix.PROT_READ | unix.PROT_WRITE
	if offset%d.each+size <= d.each {
		return mmap(0, size, access, unix.MAP_SHARED, d.fds[offset/d.each], d.start+offset%d.each)
	}
	addr, errno := mmap(0, size, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS, -1, 0)
	for done := 0; done < size && errno == 0; {
		file, at := (offset+done)/d.each, (offset+done)%d.each
		n := min(size-done, d.each-at)
		_, errno = mmap(addr+uintptr(done), n, access, unix.MAP_SHARED|unix.MAP_FIXED, d.fds[file], d.start+at)
		if errno != 0 {
			unmapMemory(addr, size)
		}
		done += n
	}
	return addr, errno
}
