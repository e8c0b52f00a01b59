package engine

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

type lobby struct {
	awake atomic.Int32 // ranks that are not asleep in a wait
	_     [2*cacheLine - 4]byte
	turns [512]turns // by CPU
}

// station is where a rank is reached.
type station struct {
	asleep atomic.Uint32 // 0, resting or helping; without a network, the doorbell's futex word
	pid    int32
	// token is random, and is also at tokenAddr in the rank's own memory. Reading
	// it back proves that pid means the same process in the reader's namespace.
	token     uint64
	tokenAddr uintptr
	bell      bellName
	versatile bool // it rings others as they wish, so one may get its bell late
	_         [2*cacheLine - 33]byte
	attentive atomic.Uint32 // the rank is in a wait, and will answer an accept at once
	_         [2*cacheLine - 4]byte
	hatch     hatch
	knocks    [MaxNodeRanks / 64]atomic.Uint64 // ranks that wrote to a ring that is not watched
}

// Who sleeps on a rank's doorbell.
const (
	resting = 1 // the program
	helping = 2 // the background goroutine, while the program computes
)

// node is a rank's view of the shared file.
type node struct {
	fd           int
	data         dataFiles
	decisionsAt  int     // the offset in fd of the first rank's
	decisions    uintptr // where this rank's are mapped, or 0
	usableRows   int     // of collective segments
	index, ranks int
	members      []int32 // the peer at each index, in rising order
	apart        bool    // the others are reached over the network all the same
	bell         int     // this rank's, or -1 for a futex
	cpus         int32
	sharing      bool // its last yield went to another rank, as when another job has the other CPUs
	shape        ringShape
	lobby        raw.Ref[lobby]
	own          raw.Ref[station]
}

func (n *node) station(i int) *station {
	return raw.Index[station](uintptr(n.lobby)+unsafe.Sizeof(lobby{}), i)
}

// indexOf returns a peer's index, or -1 if shared memory does not lead to it.
func (n *node) indexOf(peer int) int {
	low, high := 0, len(n.members)-1
	for low < high {
		if middle := (low + high) / 2; int(n.members[middle]) < peer {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if int(n.members[low]) != peer || n.apart && low != n.index {
		return -1
	}
	return low
}

// mapPair maps the rings shared with rank i, and returns the one to it and the one from it.
func (n *node) mapPair(i int) (out, in uintptr) {
	low, high := min(i, n.index), max(i, n.index)
	size := pairSize(n.shape)
	up := mustMap(n.data.mapRange((high*(high+1)/2+low)*size, size))
	down := up + uintptr(n.shape.size())
	switch {
	case i == n.index:
		return up, up
	case i > n.index:
		return up, down
	}
	return down, up
}

// crowded reports whether a spinning rank would take a CPU that another needs.
func (n *node) crowded() bool { return n.sharing || n.lobby.Ptr().awake.Load() > n.cpus }

// rouse marks a rank awake and reports whether it was asleep.
func (n *node) rouse(s *station) bool {
	if s.asleep.Load() == 0 {
		return false
	}
	was := s.asleep.Swap(0)
	if was == resting {
		n.lobby.Ptr().awake.Add(1)
	}
	return was != 0
}

// ring wakes a rank if it sleeps. The caller has published its news and fenced;
// a sleeper sets its flag, fences and looks again; so one of them sees the other.
func (n *node) ring(s *station) {
	switch {
	case !n.rouse(s):
	case s.bell[0] == 0:
		futexWakeOne(&s.asleep)
	default:
		n.ringBell(&s.bell)
	}
}
