package shmcoll

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/node"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// doneBatch is how far a rank's done may lag after rounds whose payloads were all inline.
const doneBatch = 32

// View is one rank's view of a communicator's segments. It serves one collective at a time, and lives in an arena.
//
// A collective runs in passes, and each pass has a few rounds, numbered from 0. A method that cannot go on
// says so, and records what it waits for: the caller tries again once Ready reports true.
type View struct {
	list.Node  // among the Pool's retired
	node       raw.Ref[node.Node]
	row        int
	manyAlarms bool // the node has more than alarmRanks ranks
	own        raw.Ref[segment]
	ownSync    raw.Ref[syncSlots]
	segments   arena.Vector[segment] // by rank; nil for those of other nodes
	sync       arena.Vector[syncSlots]

	next       uint64 // the first round of the current pass
	syncRounds uint64 // rounds so far in passes that synchronized
	published  uint64 // what own.done holds
	allDone    uint64 // every member is known to be done with the rounds below this

	payload   uintptr           // of the post that is being written
	dataFree  int               // where the next payload goes; the rest of its data slot is free
	usedUntil [dataSlots]uint64 // one more than the last round with a payload in each data slot

	awaited  awaited
	readOnly int    // passes in a row in which this rank has only read
	caughtUp uint64 // the last round whose post it had to wait for
	first    uint64 // the round that the members began with
}

// awaited is a word of a segment, and the value that it must reach.
type awaited struct {
	segment raw.Ref[segment]
	word    raw.Ref[atomic.Uint64]
	value   uint64
}

func (v *View) await(s *segment, word *atomic.Uint64, value uint64) {
	v.awaited = awaited{raw.RefTo(s), raw.RefTo(word), value}
}

// Ready reports whether what the view waits for has happened.
func (v *View) Ready() bool { return v.awaited.word.Ptr().Load() >= v.awaited.value }

// AwaitedRound returns the round that the view waits for. All members number rounds alike.
func (v *View) AwaitedRound() uint64 { return v.awaited.value }

// AwaitedRank returns the rank that the view waits for.
func (v *View) AwaitedRank() int { return v.segments.Index(v.awaited.segment.Ptr()) }

// Read returns a rank's post in a round of this pass, or nil if the caller must wait for it.
//
//tutti:inline
func (v *View) Read(from int32, round uint8, synchronizes bool) *Post {
	s, number := v.segments.At(int(from)), v.next+uint64(round)
	p := s.post(number)
	if synchronizes {
		p = v.sync.At(int(from)).post(v.syncRounds + uint64(round))
	}
	if p.round.Load() < number {
		v.await(s, &p.round, number)
		return nil
	}
	return p
}

// EndPass moves on by so many rounds. All members know alike whether those had payloads in data slots.
//
//tutti:inline
func (v *View) EndPass(rounds int32, synchronizes, usedDataSlots bool) {
	if synchronizes {
		v.allDone = v.next
		v.syncRounds += uint64(rounds)
	}
	v.next += uint64(rounds)
	v.readOnly++
	if usedDataSlots || v.next-v.published >= doneBatch {
		v.publishDone()
	}
}

//go:noinline
func (v *View) publishDone() {
	v.published = v.next
	cpu.Publish(&v.own.Ptr().done, v.next)
	v.checkAlarms(v.next)
}

// A reader that has caught up with a burst of posts, as in a loop of broadcasts, polls the very
// line that is being written, and so stalls every post. It pays to let the writer get ahead.
const (
	minBurst     = 6      // passes in which the rank has only read
	paidLead     = 16     // rounds without a wait, which show that the last lead was worth it
	leadRetry    = 256    // rounds from one try to the next otherwise
	leadDuration = 10_000 // in cpu.Ticks
)

// LetWriterLead is called when Read has returned nil. In a burst it pauses, if mayPause.
func (v *View) LetWriterLead(mayPause bool) {
	round := v.awaited.value
	if mayPause && v.readOnly > minBurst && (round-v.caughtUp >= paidLead || round%leadRetry == 0) {
		for began := cpu.Ticks(); cpu.Ticks()-began < leadDuration; {
			cpu.Pause()
		}
	}
	v.caughtUp = round
}
