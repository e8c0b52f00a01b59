// Package node is a rank's view of the others on its node: their control blocks in the
// shared file, the protocol by which they sleep and wake each other, and who has the CPUs.
package node

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/layout"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Header starts the shared file.
type Header struct {
	awake [layout.MaxNodeRanks / layout.GroupCPUs]awakeCount
	cpus  [512]cpuYields
	dead  [layout.MaxFaultTolerantRanks / 64]atomic.Uint64 // a bit for each rank of the job: see death.go
}

// RankBlock is a rank's control block. Words that different ranks write lie two cache lines apart, since lines are prefetched in pairs.
type RankBlock struct {
	sleeper atomic.Uint32 // a Sleeper; without a network, also the doorbell's futex word
	PID     int32
	// Token is random, and is also at TokenAddr in the rank's own memory. Reading
	// it back proves that PID means the same process in the reader's namespace.
	Token      uint64
	TokenAddr  uintptr
	doorbell   doorbellName
	countedOut atomic.Uint32 // it has died, and is no longer among the ranks that are awake
	ticket     atomic.Uint32 // of the last fence that the launcher has let it pass
	_          [2*cpu.CacheLine - 40]byte
	// Polling counts the rank's threads that are in a wait with a rendezvous under way, and so will answer a CTS at once.
	Polling atomic.Int32
	_       [2*cpu.CacheLine - 4]byte
	// Mailbox belongs to package mailbox.
	Mailbox [4 * cpu.CacheLine]byte
	// pending has a bit for each rank that has written to a ring that this one does not poll. Its own bit also stands for news from the launcher.
	pending [layout.MaxNodeRanks / 64]atomic.Uint64
}

var (
	_ [layout.NodeHeaderSize]byte = [unsafe.Sizeof(Header{})]byte{}
	_ [layout.RankBlockSize]byte  = [unsafe.Sizeof(RankBlock{})]byte{}
)

// Node is one rank's view. A peer is a rank's number in the job, and an index is its number on the node.
type Node struct {
	Index, Ranks int
	Members      []int32 // the peer at each index, in rising order
	Own          raw.Ref[RankBlock]
	Rings        layout.Ring
	FD           int // of the shared file

	header       raw.Ref[Header]
	group        cpuGroup
	cpus         int    // of the whole node
	sharesCPU    bool   // the last yield went to another rank, as when another job has the other CPUs
	takingTurns  uint64 // ranks on this one's CPU, going by the yields there during its last
	sharedYields uint32 // in a row to another rank, though the node has CPUs enough
	networkOnly  bool
	doorbell     int // this rank's socket, or NoSocket for a futex
	backoff      backoff
	token        uint64 // see RankBlock.Token

	offset int // of the control area in FD
	data   dataFiles
}

// BlockAt returns a rank's control block, given the address of the file's control area.
func BlockAt(control uintptr, index int) *RankBlock {
	return raw.Index[RankBlock](control+layout.NodeHeaderSize, index)
}

// Block returns the control block of the rank at an index.
func (n *Node) Block(index int) *RankBlock { return BlockAt(uintptr(n.header), index) }

// IndexOf returns a peer's index, or -1 if shared memory does not lead to it.
func (n *Node) IndexOf(peer int32) int {
	low, high := 0, len(n.Members)-1
	for low < high {
		if middle := (low + high) / 2; n.Members[middle] < peer {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if n.Members[low] != peer || n.networkOnly && low != n.Index {
		return -1
	}
	return low
}

// SetPending tells a rank that the one at an index has written to its ring, and fenced.
// All the rank's senders share the line, so each writes it only once until the rank has looked.
func (b *RankBlock) SetPending(index int) {
	if word, bit := &b.pending[index/64], uint64(1)<<(index%64); word.Load()&bit == 0 {
		word.Or(bit)
	}
}

// AnyPending reports whether one of this rank's pending bits is set.
func (n *Node) AnyPending() bool {
	own := n.Own.Ptr()
	for word := 0; word*64 < n.Ranks; word++ {
		if own.pending[word].Load() != 0 {
			return true
		}
	}
	return false
}

// TakePending clears and returns the pending bits of the 64 ranks from index 64*word on.
func (n *Node) TakePending(word int) uint64 {
	bits := &n.Own.Ptr().pending[word]
	if bits.Load() == 0 {
		return 0
	}
	return bits.Swap(0)
}
