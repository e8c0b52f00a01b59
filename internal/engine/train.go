package engine

import (
	"github.com/tutti-mpi/tutti/internal/cpu"
	"github.com/tutti-mpi/tutti/internal/raw"
)

// In a train of short messages or posts, each takes a cache line that its reader has had, and getting that back is most of the cost.

// claimedLines are taken back at once, that many ahead of the writer.
const claimedLines = 16

// claim takes back lines that the reader has done with, by stores, whose waits then overlap: AMD's processors do not prefetch
// a line for writing while they share it. It leaves the stamps alone. Others get a start on the lines at next, unless that is 0.
func claim(lines, next uintptr) {
	for i := range uintptr(claimedLines) {
		*raw.At[byte](lines + i*cacheLine + 8) = 0
	}
	if next != 0 {
		cpu.Own(next, claimedLines)
	}
}

// claimRecords is for a writer at a multiple of claimedLines. It does nothing in a dialogue, whose next message it would delay.
func (l *link) claimRecords() {
	if w := &l.out; l.in.next-l.heard < 2 && w.free(2*claimedLines-1) != 0 {
		claim(w.free(claimedLines), w.free(2*claimedLines))
	}
	l.heard = l.in.next
}

// freePost returns the line of a round's post, or 0 if a reader may still need what is there.
func (b *Board) freePost(round uint64) uintptr {
	if round >= b.seen+shelfPosts {
		return 0
	}
	return raw.Addr(b.own.Ptr().post(round))
}

// claimPosts is for a round that is such a multiple.
func (b *Board) claimPosts(round uint64) {
	if b.freePost(round+2*claimedLines-1) != 0 {
		claim(b.freePost(round+claimedLines), b.freePost(round+2*claimedLines))
	}
}
