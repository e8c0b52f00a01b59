package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Most of the cost of a write to shared memory is in getting back the cache lines that its reader has had. So a writer
// claims them beforehand, and many at once, so that the waits overlap.

// claim takes back n lines that the reader has done with, and leaves their stamps alone. It
// stores to them, since AMD's processors do not prefetch a line for writing while they share it.
func claim(lines uintptr, n int) {
	for i := range uintptr(n) {
		*raw.At[byte](lines + i*cacheLine + 8) = 0
	}
}

// claimedLines is the batch in a train of records or posts, and how far it lies ahead of the writer.
const claimedLines = 16

// claimBatch also starts to prefetch the one after, unless that is 0.
func claimBatch(lines, next uintptr) {
	claim(lines, claimedLines)
	if next != 0 {
		cpu.Own(next, claimedLines)
	}
}

// claimRecords is for a writer at a multiple of claimedLines. It does nothing in a dialogue, whose next message it would delay.
func (l *link) claimRecords() {
	if w := &l.out; l.in.next-l.heard < 2 && w.free(2*claimedLines-1) != 0 {
		claimBatch(w.free(claimedLines), w.free(2*claimedLines))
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
		claimBatch(b.freePost(round+claimedLines), b.freePost(round+2*claimedLines))
	}
}

// spareClaim is the part of a ring's data that a rank claims while it has nothing else to do, for another long message like the last.
type spareClaim struct {
	ring      raw.Ref[writer] // or nil
	from, end uint64
}

func (e *Engine) expectAnother(w *writer, size int) {
	e.spare.ring = 0
	if w.pen.caches(size) {
		e.spare = spareClaim{raw.RefTo(w), w.position, w.position + min(wholeLines(size), w.dataMask/2)}
	}
}

// step claims a little more.
func (c *spareClaim) step() {
	w, n := c.ring.Ptr(), uint64(2*claimedLines*cacheLine)
	c.from = max(c.from, w.position)
	n = min(n, w.dataMask+1-c.from&w.dataMask)
	if c.from+n-w.dataRead > w.dataMask+1 {
		w.dataRead = w.control.Ptr().dataRead.Load()
	}
	if c.from >= c.end || c.from+n-w.dataRead > w.dataMask+1 {
		c.ring = 0
		return
	}
	claim(w.data+uintptr(c.from&w.dataMask), int(n/cacheLine))
	c.from += n
}
