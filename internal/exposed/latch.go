package exposed

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/raw"
)

// Latch is the state of MPI_Win_lock for one part. Ranks get the lock in the order in which they ask,
// but for one that overtakes. Whoever lets go tells the next. Its methods want its Guard.
type Latch struct {
	Guard         Guard
	holders       int32 // or -1 for one that excludes all others
	head, waiting int32 // in the ring that follows, which has a place for each rank
}

type waiter struct {
	rank      int32
	exclusive bool
}

// ControlSize returns the bytes, in whole pairs of cache lines, that a Control takes in a window of so many ranks.
func ControlSize(ranks int) int {
	return (int(unsafe.Sizeof(Control{})) + ranks*int(unsafe.Sizeof(waiter{})) + 127) &^ 127
}

func (l *Latch) place(i int32, ranks int) *waiter {
	return raw.Index[waiter](raw.Addr(l)+unsafe.Sizeof(*l), int(l.head+i)%ranks)
}

func (l *Latch) admit(exclusive bool) bool {
	switch {
	case l.holders < 0, exclusive && l.holders > 0:
		return false
	case exclusive:
		l.holders = -1
	default:
		l.holders++
	}
	return true
}

// Take takes the lock, if nobody holds it in a way that conflicts and nobody waits.
func (l *Latch) Take(exclusive bool) bool { return l.waiting == 0 && l.admit(exclusive) }

// Join makes a rank for which Take has failed wait its turn.
func (l *Latch) Join(rank, ranks int, exclusive bool) {
	*l.place(l.waiting, ranks) = waiter{int32(rank), exclusive}
	l.waiting++
}

// Overtake moves a rank to the front, if it still waits. The caller then tells each rank that Next returns.
func (l *Latch) Overtake(rank, ranks int) {
	for i := l.waiting - 1; i > 0; i-- {
		if behind, ahead := l.place(i, ranks), l.place(i-1, ranks); int(behind.rank) == rank {
			*behind, *ahead = *ahead, *behind
		}
	}
}

// Wanted reports whether any rank waits.
func (l *Latch) Wanted() bool { return l.waiting > 0 }

// Give ends one hold. The caller then tells each rank that Next returns.
func (l *Latch) Give() { l.holders = max(l.holders-1, 0) }

// Next gives the lock to the rank whose turn it is, or returns -1 if none can have it yet.
func (l *Latch) Next(ranks int) int {
	next := *l.place(0, ranks)
	if l.waiting == 0 || !l.admit(next.exclusive) {
		return -1
	}
	l.head = (l.head + 1) % int32(ranks)
	if l.waiting--; l.waiting == 0 {
		l.head = 0
	}
	return int(next.rank)
}
