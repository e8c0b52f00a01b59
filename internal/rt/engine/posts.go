package engine

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// The steps of a plan that use shelves. Each reports false if the run must wait, and is then taken again.

const (
	postsAhead            = 8
	paidTrain, trainRetry = 16, 256
	trainLead             = 10_000 // in cpu.Ticks
	smallHole             = 512    // is quicker to fill than to go round
)

func (e *Engine) postStep(n *run, s *plan.Step) bool {
	start, size := n.extent(&s.Dst, &n.buffers[plan.Posted])
	addr := e.reservePost(n, s.Dst.Round, start+size)
	if addr == 0 {
		return false
	}
	if size > 0 {
		e.fill(n, addr, s)
	}
	e.publishStep(n, s.Dst.Round)
	return true
}

// reservePost returns where so many bytes of a round's post go, or 0.
func (e *Engine) reservePost(n *run, inPass uint8, size int) uintptr {
	b := n.board.Ptr()
	round, own := b.next+uint64(inPass), b.own.Ptr()
	// Waiting for more room than is needed lets both sides work in long stretches.
	if round >= b.seen+shelfPosts && !e.awaitRoom(n, round-shelfPosts+1, round-shelfPosts/2) {
		return 0
	}
	addr := raw.Addr(&own.post(round).payload)
	if n.plan.Ptr().Synchronizes {
		addr = raw.Addr(&b.ownSeats.Ptr().post(b.met + uint64(inPass)).payload)
	}
	if size > postInline {
		at, after := b.place(size, n.plan.Ptr().Synchronizes)
		if after > b.seen && !e.awaitRoom(n, after, max(after, min(b.usedAfter(at, size+shelfData/4), b.told))) {
			return 0
		}
		b.occupy(at, size, round)
		addr = raw.Addr(own) + unsafe.Sizeof(shelf{}) + uintptr(at)
	}
	b.reserved = addr
	return addr
}

func (e *Engine) publishStep(n *run, inPass uint8) {
	b := n.board.Ptr()
	round := b.next + uint64(inPass)
	if !n.plan.Ptr().Synchronizes {
		e.publishOnShelf(b, round, n.whole)
		return
	}
	own, met := b.ownSeats.Ptr(), b.met+uint64(inPass)
	e.publishPost(b, own.post(met), round, n.whole)
	cpu.Own(raw.Addr(own.post(met+seatPosts/2)), 1)
}

func (e *Engine) publishOnShelf(b *Board, round uint64, item int) {
	e.publishPost(b, b.own.Ptr().post(round), round, item)
	if line := b.freePost(round + postsAhead); line != 0 {
		cpu.Own(line, 1)
	}
	if round%claimedLines == 0 {
		b.claimPosts(round)
	}
}

// publishPost writes the post's line only now, since a reader may be polling it.
func (e *Engine) publishPost(b *Board, p *post, round uint64, item int) {
	p.item, p.offset = uint32(item), uint32(b.reserved-raw.Addr(p))
	cpu.Publish(&p.stamp, round)
	e.soundAlarm(b.own.Ptr(), round)
	b.train = -1
}

// postOf returns the post that a span is in, or nil if the run must wait for it.
func (e *Engine) postOf(n *run, s *plan.Span) *post {
	b := n.board.Ptr()
	round := b.next + uint64(s.Round)
	var p *post
	if n.plan.Ptr().Synchronizes {
		p = b.seats.at(int(s.From)).post(b.met + uint64(s.Round))
	} else {
		p = b.shelves.at(int(s.From)).post(round)
	}
	if p.stamp.Load() < round && !e.awaitPost(n, b.shelves.at(int(s.From)), p, round) {
		return nil
	}
	return p
}

// fetchAhead is for a reader in a train of posts whose writer is well ahead.
func (b *Board) fetchAhead(from *shelf, round uint64) {
	if b.train > trainLength && round-b.caughtUp >= paidTrain/2 {
		cpu.Fetch(raw.Addr(from.post(round+postsAhead)), 1)
	}
}

// fill copies a step's source to the post at addr, an item at a time, since a pass may take only part of each.
func (e *Engine) fill(n *run, addr uintptr, s *plan.Step) {
	posted, from, pen := &n.buffers[plan.Posted], &n.buffers[s.Src.Buffer], &n.board.Ptr().pen
	if (from.piece == from.item || s.Src.Count <= n.parts) && (s.Right.Count == 0 || from.item <= smallHole) {
		start, size := n.extent(&s.Dst, posted)
		src := n.data(&s.Src)
		e.pack(pen, addr+uintptr(start), &src, 0, min(size, src.size))
		return
	}
	for i := range s.Dst.Count {
		if block := s.Dst.First + i; block < s.Right.First || block >= s.Right.First+s.Right.Count {
			start, size := n.extent(&plan.Span{First: block, Count: 1}, posted)
			src := n.data(&plan.Span{Buffer: s.Src.Buffer, First: s.Src.First + i, Count: 1})
			e.pack(pen, addr+uintptr(start), &src, 0, min(size, src.size))
		}
	}
}

// awaitRoom reports whether all members are done with the rounds below least, and if not waits for those below wanted.
func (e *Engine) awaitRoom(n *run, least, wanted uint64) bool {
	for b := n.board.Ptr(); ; {
		s := b.laggard(least)
		if s == nil {
			return true
		}
		if !e.await(n, s, &s.done, wanted) {
			return false
		}
	}
}

// source resolves a span that may be in a post. If the
// poster's items are of another size it records that, and the span is empty.
func (e *Engine) source(n *run, s *plan.Span, d *Data) bool {
	if s.Buffer != plan.Posted {
		*d = n.data(s)
		return true
	}
	p := e.postOf(n, s)
	if p == nil {
		return false
	}
	start, size := n.extent(s, &n.buffers[plan.Posted])
	*d = Bytes(p.data()+uintptr(start), size)
	if p.item != uint32(n.whole) {
		e.mismatch(n, s.From, int(p.item), n.whole)
		d.size = 0
	}
	return true
}

func (e *Engine) awaitPost(n *run, from *shelf, p *post, round uint64) bool {
	// As in standBack, a reader that has caught up with a train of posts would stall every
	// one. It lets the writer get ahead if that paid the last time, and now and then to see.
	b := n.board.Ptr()
	if b.train > trainLength && n.eager && (round-b.caughtUp >= paidTrain || round%trainRetry == 0) && !e.node.crowded() {
		for began := cpu.Ticks(); cpu.Ticks()-began < trainLead; {
			cpu.Pause()
		}
	}
	b.caughtUp = round
	return e.await(n, from, &p.stamp, round)
}

// await reports whether a word of a shelf has reached least. If not, a poll resumes the run once it has.
func (e *Engine) await(n *run, s *shelf, word *atomic.Uint64, least uint64) bool {
	if n.eager && e.busy.n == 0 && !e.node.crowded() {
		for polls := 0; polls < shortcutPolls && e.quietBut(nil); polls++ {
			if word.Load() >= least {
				return true
			}
			cpu.Pause()
		}
	}
	n.eager, n.shelf, n.word, n.least = false, raw.RefTo(s), raw.RefTo(word), least
	e.awaiting.push(&n.chain)
	e.node.ring(e.node.own.Ptr()) // a thread that is asleep has not set this alarm
	return false
}

// resume makes ready the runs whose wait is over.
func (e *Engine) resume() {
	for c := e.awaiting.head; c != 0; {
		n := raw.At[run](uintptr(c))
		c = n.next
		if n.word.Ptr().Load() >= n.least {
			e.awaiting.remove(&n.chain)
			e.ready.push(&n.chain)
		}
	}
}

// endPass moves on to the next rounds. All members know alike whether these had data in bays.
func (e *Engine) endPass(n *run, p *plan.Plan, piece int) {
	b := n.board.Ptr()
	if p.Synchronizes {
		b.seen, b.met = b.next, b.met+uint64(p.Rounds)
	}
	b.next += uint64(p.Rounds)
	b.train++
	if b.next-b.told >= doneBatch || piece*int(p.Widest) > postInline {
		e.tellDone(b)
	}
}
