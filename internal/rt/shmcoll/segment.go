// Package shmcoll is the shared memory in which the ranks of a node run collectives.
//
// For a series of collectives that all members start in one order, each rank has a segment. It alone writes posts there, and the others read them where they lie:
//
//	| done | alarm | alarm | ... | post | post | ... | data slot | data slot | ... |
//
// A post is one cache line, with a short payload in it or a longer one in the data slots. All members count
// rounds alike, and a round's post is at its number modulo maxPosts. A rank reuses a post or a data slot only
// once every member is done with the round that used it, which also bounds how far it can run ahead.
//
// In a plan that synchronizes, as a barrier does, no rank is more than a pass ahead, and each may read all the others.
// Those posts use a few sync slots that lie beside the other ranks', so that a barrier touches a few pages and not one a rank.
package shmcoll

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/layout"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

const (
	maxPosts     = 512
	syncPosts    = 8 // at least two passes' rounds
	dataSize     = 4 * plan.PostLimit
	dataSlotSize = 8 << 10
	dataSlots    = dataSize / dataSlotSize

	// InlineLimit is the longest payload that lies in the post itself.
	InlineLimit = cpu.CacheLine - 16
)

type segment struct {
	_       [2 * cpu.CacheLine]byte // which the compiler reads, to check for nil
	done    atomic.Uint64           // the owner has read all that it will of the rounds below this
	retired atomic.Uint64           // it has retired every view that began at this round or before
	_       [2*cpu.CacheLine - 16]byte
	alarms  [layout.MaxNodeRanks / alarmRanks]alarm
	_       [4096 - 4*cpu.CacheLine]byte // so that the posts start a page
	posts   [maxPosts]Post
	data    [dataSize]byte
}

type syncSlots [syncPosts]Post

// post does not index the array, since the compiler would then read the first post's cache line to check for nil.
func (s *syncSlots) post(round uint64) *Post {
	return raw.Index[Post](raw.Addr(s), int(round%syncPosts))
}

const _ = uint(layout.SegmentSize - unsafe.Sizeof(segment{}))

var _ [layout.SyncSlotsSize]byte = [unsafe.Sizeof(syncSlots{})]byte{}

// Post is what one rank has published in one round.
type Post struct {
	round atomic.Uint64 // written last
	// Item is the low bits of the size of the writer's items, by which a reader detects a mismatch of counts.
	Item   uint32
	offset uint32 // of the payload, from the post
	inline [InlineLimit]byte
}

// Payload returns the address of the post's payload.
func (p *Post) Payload() uintptr { return raw.Addr(p) + uintptr(p.offset) }

func (s *segment) post(round uint64) *Post { return &s.posts[round%maxPosts] }

// discardData gives back the whole pages of the data slots.
func (s *segment) discardData() {
	start := (raw.Addr(&s.data) + sys.MaxPageSize - 1) &^ (sys.MaxPageSize - 1)
	sys.Advise(start, int(raw.Addr(s)+layout.SegmentSize-start), unix.MADV_REMOVE)
}
