package rmaop

import (
	"math/bits"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Mode is how a Lock is held. Two holds conflict if their modes differ, or are Exclusive.
type Mode uint8

// The modes.
const (
	// Those of one target's lock:
	Shared Mode = iota
	Exclusive
	// Those of the GlobalLock:
	AllShared     // by a rank in an epoch of MPI_Win_lock_all
	SomeExclusive // by a rank that has an exclusive lock on one or more targets
)

// Lock is a queue lock in a node's shared memory. Its methods want its Guard. After any change, the caller
// tells each rank that Next returns.
//
// Ranks get the lock in the order in which they ask, so none starves. But a waiter whose mode is that of
// the holders cannot keep its place for ever: MPI promises a lock that conflicts with none that is held, and the
// holders may be waiting for it. So after a time it starts a bypass. During a bypass every request for the held mode is
// granted at once. It lasts until those who held the lock at its start have let go, and Bypass says how soon the next may start.
type Lock struct {
	Mutex         Mutex
	mode          Mode // of the holders
	holders       int32
	head, waiting int32  // in the ring of waiters
	overdue       int32  // waiters that may start a bypass
	earlier       int32  // holders that were there when the bypass started; 0 if there is none
	bypass        uint32 // the number of the latest
	bypasses      uint32 // that have ended since the queue last advanced
}

// lockEntry is an element of the array that follows a Lock, which has one for each rank.
type lockEntry struct {
	waiter waiter // one place in the ring
	bypass uint32 // the last during which the rank of this index got the lock
}

type waiter struct {
	rank    int32
	mode    Mode
	overdue bool
}

// ControlSize returns the bytes, in whole pairs of cache lines, that a Control takes in a window of so many ranks.
func ControlSize(ranks int) int { return withEntries(unsafe.Sizeof(Control{}), ranks) }

// withEntries returns the bytes of a structure that ends in a Lock.
func withEntries(size uintptr, ranks int) int {
	return (int(size) + ranks*int(unsafe.Sizeof(lockEntry{})) + 127) &^ 127
}

func (l *Lock) entry(i int) *lockEntry {
	return raw.Index[lockEntry](raw.Addr(l)+unsafe.Sizeof(*l), i)
}

// waiter returns the i'th in the queue.
func (l *Lock) waiter(i int32, ranks int) *waiter { return &l.entry(int(l.head+i) % ranks).waiter }

func (l *Lock) compatible(mode Mode) bool {
	return l.holders == 0 || mode == l.mode && mode != Exclusive
}

func (l *Lock) admit(rank int, mode Mode) {
	l.mode, l.holders = mode, l.holders+1
	if l.earlier > 0 {
		l.entry(rank).bypass = l.bypass
	}
}

// Free reports whether Take would succeed.
func (l *Lock) Free(mode Mode) bool { return (l.waiting == 0 || l.earlier > 0) && l.compatible(mode) }

// Acquire gives a rank the lock if it need not wait, and otherwise adds it to the queue.
func (l *Lock) Acquire(rank, ranks int, mode Mode) (granted bool) {
	if l.Free(mode) {
		l.admit(rank, mode)
		return true
	}
	*l.waiter(l.waiting, ranks) = waiter{rank: int32(rank), mode: mode}
	l.waiting++
	return false
}

// freeBypasses is how many may follow one another before a rank that has not waited at all, because it holds other locks, must wait.
const freeBypasses = 16

// Bypass lets a waiter start a bypass, now or whenever the holders have its mode, if it has waited for enough periods of time.
// It returns how many more it must wait, or 0.
//
// Overlapping holds that are each longer than that wait would starve the head of the queue. So after 1, 2, 4, 8... bypasses
// the wait is twice as many periods, which in the end outlasts any hold. At all other times there is none,
// so a program whose holders do wait for each other loses only a few periods a bypass, on average.
func (l *Lock) Bypass(rank, ranks, waited int) (more int) {
	for i := range l.waiting {
		w := l.waiter(i, ranks)
		if int(w.rank) != rank || w.overdue {
			continue
		}
		long := bits.OnesCount32(l.bypasses) == 1 && l.compatible(w.mode) && (waited > 0 || l.bypasses >= freeBypasses)
		if due := 2 * int(l.bypasses); long && waited < due {
			return due - waited
		}
		w.overdue = true
		l.overdue++
	}
	return 0
}

// Wanted reports whether any rank waits.
func (l *Lock) Wanted() bool { return l.waiting > 0 }

// Release ends a rank's hold.
func (l *Lock) Release(rank int) {
	l.holders = max(l.holders-1, 0)
	if l.earlier == 0 || l.entry(rank).bypass == l.bypass {
		return
	}
	l.earlier--
	if l.earlier == 0 {
		l.bypasses++
	}
}

// Next gives the lock to a waiter and returns its rank, or -1 if none can have it yet.
func (l *Lock) Next(ranks int) int {
	if l.waiting == 0 {
		return -1
	}
	if l.compatible(l.waiter(0, ranks).mode) {
		l.bypasses = 0
		return l.admitWaiter(0, ranks)
	}
	if l.mode == Exclusive || l.earlier == 0 && l.overdue == 0 {
		return -1
	}
	for i := range l.waiting {
		w := l.waiter(i, ranks)
		if w.mode != l.mode || l.earlier == 0 && !w.overdue {
			continue
		}
		if l.earlier == 0 {
			l.earlier, l.bypass = l.holders, l.bypass+1
		}
		return l.admitWaiter(i, ranks)
	}
	return -1
}

func (l *Lock) admitWaiter(i int32, ranks int) int {
	w := *l.waiter(i, ranks)
	for ; i > 0; i-- {
		*l.waiter(i, ranks) = *l.waiter(i-1, ranks)
	}
	l.head, l.waiting = (l.head+1)%int32(ranks), l.waiting-1
	if l.waiting == 0 {
		l.head = 0
	}
	if w.overdue {
		l.overdue--
	}
	l.admit(int(w.rank), w.mode)
	return int(w.rank)
}
