package engine

import (
	"math/bits"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A poll looks only at the hot links, those in recent use. A peer that writes to
// any other also knocks, by setting its bit in the reader's station.
const (
	alwaysHot = 4    // this many links cost too little to cool, while the rank keeps its CPU and so its TLB
	coolEvery = 1024 // polls
)

// link is the connection to one peer.
type link struct {
	in      reader
	out     writer
	station raw.Ref[station]
	wire    raw.Ref[wire] // takes the place of those three, if the peer is not on the node

	spent, refunded uint64 // credits for sending, the latter as last seen
	owed, repaid    uint64 // the peer's credits that were freed, and that it has been told of

	backlog queue // requests with a record to write, in order
	streams queue // matched requests with data to move

	peer, rank      int32  // the same, but that a guest has rank -1
	heard           uint32 // records that had come, at the last claim
	hot, used, busy bool
	reach           verdict // whether the peer's memory can be read
	unwritable      bool
	pulling         bool // the first of the streams has an open pull
	invitation      invitation
	race            race
	decisions       uintptr // where the peer's are mapped, or 0
}

type verdict uint8

const (
	untried verdict = iota
	works
	fails
)

// link returns the link to a peer, and sets it up on first use.
func (e *Engine) link(peer int32) *link {
	if l := e.peers.at(int(peer)); l != nil {
		return l
	}
	return e.connect(int(peer))
}

func (e *Engine) connect(peer int) *link {
	l := raw.At[link](e.memory.fresh(int(wholeLines(int(unsafe.Sizeof(link{}))))))
	*e.peers.slot(peer), l.peer, l.rank = raw.RefTo(l), int32(peer), int32(peer)
	index := e.node.indexOf(peer)
	if index < 0 {
		e.newWire(l, peer)
		return l
	}
	out, in := e.node.mapPair(index)
	l.out.attach(out, e.node.shape)
	l.in.attach(in, e.node.shape)
	l.station = raw.RefTo(e.node.station(index))
	return l
}

// publish sends a reserved record and makes sure that the peer will see it.
func (e *Engine) publish(l *link, rec *record) {
	l.out.publish(rec)
	s := l.station.Ptr()
	if l.out.control.Ptr().watched.Load() == 0 {
		s.knocks[e.node.index/64].Or(1 << (e.node.index % 64))
	}
	if s.asleep.Load() != 0 {
		e.node.ring(s)
	}
	if line := l.out.free(recordsAhead); line != 0 {
		cpu.Own(line, 1)
	}
	if l.out.next%claimedLines == 0 {
		l.claimRecords()
	}
}

func (e *Engine) answerKnocks() {
	own := e.node.own.Ptr()
	for word := 0; word*64 < e.node.ranks; word++ {
		if own.knocks[word].Load() == 0 {
			continue
		}
		for set := own.knocks[word].Swap(0); set != 0; set &= set - 1 {
			if l := e.link(e.node.members[word*64+bits.TrailingZeros64(set)]); !l.hot {
				l.hot = true
				l.in.control.Ptr().watched.Store(1)
				e.hot.push(&e.memory, l)
			}
		}
	}
}

// age counts a poll.
func (e *Engine) age() {
	e.polls++
	if e.polls%coolEvery == 0 {
		e.cool()
	}
}

// cool stops polling the links that have brought nothing since the last time.
func (e *Engine) cool() {
	if e.hot.n <= alwaysHot && !e.node.crowded() {
		return
	}
	for i := e.hot.n - 1; i >= 0; i-- {
		l := e.hot.at(i)
		if l.used {
			l.used = false
			continue
		}
		// The writer publishes and then reads the flag, so clear it and then look.
		l.in.control.Ptr().watched.Store(0)
		if l.in.peek() != nil {
			l.in.control.Ptr().watched.Store(1)
			continue
		}
		l.hot = false
		e.hot.drop(i)
	}
}

// enqueue gives a request its turn on one of the link's queues, at once if possible.
func (e *Engine) enqueue(l *link, q *queue, r *Request, next phase) {
	r.phase, r.link = next, raw.RefTo(l)
	q.push(&r.chain)
	if l.wire != 0 && q == &l.backlog { // its frame may share a packet
		e.writeBacklog(l)
	} else {
		e.flush(l)
	}
	if !l.idle() {
		e.markBusy(l)
	}
}

// markBusy leaves the link's work to later polls.
func (e *Engine) markBusy(l *link) {
	if !l.busy {
		l.busy = true
		e.busy.push(&e.memory, l)
		// The reader reports and then reads this flag; the next poll looks again.
		l.out.control.Ptr().stalled.Store(1)
	}
	// A thread asleep on the doorbell must take over what this call leaves undone.
	e.node.ring(e.node.own.Ptr())
}

func (l *link) idle() bool {
	return l.backlog.head == 0 && l.streams.head == 0 && l.invitation.size == 0 && (l.wire == 0 || l.wire.Ptr().out.len() == 0)
}

// flush does a bounded share of the link's queued work and reports whether any was possible.
func (e *Engine) flush(l *link) bool {
	if l.wire != 0 {
		moved := e.writeBacklog(l)
		return e.transmit(l) || moved
	}
	moved := false
	if r := first[Request](&l.streams); r != nil && l.backlog.head == 0 {
		moved = e.stream(l, r)
	}
	if !moved && l.invitation.size > 0 {
		e.help(l)
		moved = true
	}
	return e.writeBacklog(l) || moved
}

func (e *Engine) writeBacklog(l *link) (moved bool) {
	for r := first[Request](&l.backlog); r != nil && e.write(l, r); r = first[Request](&l.backlog) {
		moved = true
	}
	return moved
}

func (e *Engine) flushBusy() bool {
	moved := false
	for i := e.busy.n - 1; i >= 0; i-- {
		l := e.busy.at(i)
		if e.flush(l) {
			moved = true
		}
		if l.idle() {
			e.markIdle(i)
		}
	}
	return moved
}

// markIdle takes the link at index i out of the busy ones.
func (e *Engine) markIdle(i int) {
	l := e.busy.at(i)
	l.busy = false
	l.out.control.Ptr().stalled.Store(0)
	e.busy.drop(i)
}
