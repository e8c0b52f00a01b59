package engine

import (
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// For a communicator's blocking collectives, each rank of a node has a shelf in the shared
// file, on which it alone posts, and from which all the others read:
//
//	| done | alarm, sleepers | post | post | ... | data: bay | bay | ... |
//
// All members count rounds alike, and a round's post is at its number, round the row. A
// rank writes over a post, or a bay, only once every member is done with the round that used it.
//
// Where ranks meet in every pass, none is more than a pass ahead, and each may read all the others. Those posts go round
// a few seats, which lie beside the other ranks', so that a barrier touches a few pages and not one for each rank.
const (
	shelfRows  = 32 // communicators that can have a shelf at once
	shelfPosts = 512
	seatPosts  = 8 // at least two passes' rounds
	shelfData  = 4 * plan.PostLimit
	baySize    = 8 << 10
	bays       = shelfData / baySize
	shelfSize  = (int(unsafe.Sizeof(shelf{})) + shelfData + pageSize - 1) &^ (pageSize - 1)

	postInline = cacheLine - 16
	// doneBatch is how far done may lag after rounds whose posts are all inline.
	doneBatch = 32
)

type shelf struct {
	_    [2 * cacheLine]byte // which the compiler reads, to check for nil
	done atomic.Uint64       // its owner has read all that it will of the rounds below this
	_    [2*cacheLine - 8]byte
	// The lowest round that a sleeper awaits, as a post or as done, or 0.
	alarm    atomic.Uint64
	_        [2*cacheLine - 8]byte
	sleepers [MaxNodeRanks / 64]atomic.Uint64 // by index on the node
	_        [4096 - 6*cacheLine - MaxNodeRanks/8]byte
	posts    [shelfPosts]post
}

type seats [seatPosts]post

type post struct {
	stamp   atomic.Uint64 // its round; written last
	item    uint32        // the low bits of the size of its writer's items
	offset  uint32        // of the payload, from the post
	payload [postInline]byte
}

// Board is one rank's view of a communicator's shelves.
type Board struct {
	chain    // among the retired
	own      raw.Ref[shelf]
	shelves  vector[shelf] // by rank; nil for those of other nodes
	ownSeats raw.Ref[seats]
	seats    vector[seats]
	row      int

	next uint64 // the first round of the next pass
	met  uint64 // rounds so far of passes in which the members met
	told uint64 // what own.done holds
	seen uint64 // every member is known to be done with the rounds below this

	free     int          // where the next data goes; the rest of its bay is free
	usedTil  [bays]uint64 // one more than the last round with data in each
	reserved uintptr      // for the post that is being written
	caughtUp uint64       // the last round whose post it had to wait for
	pen      pen
	train    int // passes in a row in which this rank has only read
}

func (s *shelf) post(round uint64) *post { return &s.posts[round%shelfPosts] }

func (s *seats) post(met uint64) *post { return &s[met%seatPosts] }

func (p *post) data() uintptr { return raw.Addr(p) + uintptr(p.offset) }

// A row has every rank's seats, and then their shelves.
func seatsSize(ranks int) int { return wholePages(ranks * int(unsafe.Sizeof(seats{}))) }
func rowSize(ranks int) int   { return seatsSize(ranks) + ranks*shelfSize }

// laggard returns a member that is not done with the rounds below least, or nil.
func (b *Board) laggard(least uint64) *shelf {
	seen := b.next
	for i := range b.shelves.n {
		if s := b.shelves.at(i); s != nil && s != b.own.Ptr() {
			done := s.done.Load()
			if done < least {
				return s
			}
			seen = min(seen, done)
		}
	}
	b.seen = max(b.seen, seen)
	return nil
}

// place returns where size bytes of data can go, and the round that all must first be done with.
func (b *Board) place(size int, meets bool) (at int, after uint64) {
	// Ranks that meet in every pass need little room, and stay in the cache if they keep to it.
	if meets && b.free > size && b.usedAfter(0, size) <= b.seen {
		return 0, 0
	}
	if b.free > 0 && b.usedTil[(b.free-1)/baySize%bays] <= b.seen { // so do any that meet now and then
		return 0, 0
	}
	at = b.free
	if at+size > shelfData {
		at = 0
	}
	return at, b.usedAfter(at, size)
}

// usedAfter looks at the bays that a run of bytes enters.
func (b *Board) usedAfter(at, size int) (round uint64) {
	for bay := (at + baySize - 1) / baySize; bay*baySize < at+size; bay++ {
		round = max(round, b.usedTil[bay%bays])
	}
	return round
}

func (b *Board) occupy(at, size int, round uint64) {
	b.free = at + int(wholeLines(size))
	for bay := at / baySize; bay*baySize < at+size; bay++ {
		b.usedTil[bay%bays] = round + 1
	}
}

// The alarm differs from the doorbell in that the writer makes no fence, which would take a third
// of a short broadcast's time. So it may read the alarm before its post can be seen, just as a
// sleeper sets the alarm and misses the post. A store is seen within microseconds; a
// sleeper therefore looks once more when alarmDelay has passed, and only then sleeps for good.
const alarmDelay = 1e6 // nanoseconds

// soundAlarm wakes those who sleep on the rank's shelf, if it has got as far as one awaits.
func (e *Engine) soundAlarm(s *shelf, round uint64) {
	if s.alarm.Load()-1 < round {
		e.wakeSleepers(s)
	}
}

func (e *Engine) wakeSleepers(s *shelf) {
	s.alarm.Store(0)
	for word := 0; word*64 < e.node.ranks; word++ {
		for set := s.sleepers[word].Swap(0); set != 0; set &= set - 1 {
			e.node.ring(e.node.station(word*64 + bits.TrailingZeros64(set)))
		}
	}
}

// setAlarms is for the poller, which has said that it is asleep and will now look once more. It returns
// how long the sleep may last, or -1. If the owner takes its bit before the alarm is set, the ring ends that sleep.
func (e *Engine) setAlarms() int64 {
	changed, bit := false, uint64(1)<<(e.node.index%64)
	for n := first[run](&e.awaiting); n != nil; n = raw.At[run](uintptr(n.next)) {
		s := n.shelf.Ptr()
		changed = s.sleepers[e.node.index/64].Or(bit)&bit == 0 || changed
		for old := s.alarm.Load(); old-1 >= n.least; old = s.alarm.Load() {
			changed = true
			if s.alarm.CompareAndSwap(old, n.least) {
				break
			}
		}
	}
	now := nanotime()
	if changed {
		e.alarmsSure = now + alarmDelay
	}
	if now >= e.alarmsSure {
		return -1
	}
	return e.alarmsSure - now
}

func (e *Engine) tellDone(b *Board) {
	b.told = b.next
	cpu.Publish(&b.own.Ptr().done, b.next)
	e.soundAlarm(b.own.Ptr(), b.next)
}
