package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
)

// Credits bound the payload that a rank stores for unexpected messages. A sender spends as many on an eager message as the
// receiver would need to store it, and gets them back when a receive matches it. Without credits it sends an RTS, which needs none.
const (
	// collectiveCreditLimit keeps ranks from running far ahead in a loop of collectives.
	collectiveCreditLimit = 1 << 20
	// ringRefundBatch keeps a ring's reader from writing its count at every message.
	ringRefundBatch = 4 << 10
	// minCost is that of a message of up to a cache line.
	minCost = uint64(unsafe.Sizeof(unexpected{})) + cpu.CacheLine
)

// credits has a link's totals so far.
type credits struct {
	spent, returned      uint64 // by this rank as a sender, the latter as last seen
	reported, unreported uint64 // freed by this rank as a receiver
}

func cost(size int) uint64 {
	return uint64(unsafe.Sizeof(unexpected{})) + uint64(arena.BlockSize(max(size, 1)))
}

func (c *credits) cover(cost uint64, limit int) bool { return c.spent+cost-c.returned <= uint64(limit) }

func (e *Engine) creditLimitFor(mode Mode) int {
	if mode == collectiveSend {
		return min(e.creditLimit, collectiveCreditLimit)
	}
	return e.creditLimit
}

// mayBeEager reports whether a message is short enough, and keeps what the peer may have to store within limit.
//
//tutti:inline
func (l *link) mayBeEager(size, limit int) bool {
	return size <= l.eagerLimit() && l.hasCredits(size, limit)
}

//tutti:inline
func (l *link) hasCredits(size, limit int) bool {
	if l.credits.cover(cost(size), limit) {
		return true
	}
	l.credits.returned = l.returnedCredits()
	return l.credits.cover(cost(size), limit)
}

// refund frees the credits of an eager message that has been matched.
//
//tutti:inline
func (l *link) refund(size int) {
	l.credits.unreported += cost(size)
	if l.credits.unreported >= l.refundBatch {
		l.returnCredits()
	}
}
