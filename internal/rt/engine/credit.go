package engine

// A sender spends credits on each eager message, as much as the receiver would
// need to store it, and gets them back when a receive matches it. Without
// credits it offers the message instead, which needs none.
const (
	eagerLimit = 8 << 10
	// collectiveCredit keeps ranks from running far ahead in a loop of collectives.
	collectiveCredit = 1 << 20
	// refundBatch keeps the receiver from writing its counter at every message.
	refundBatch = 4 << 10
)

// leastPrice is that of a message of up to a cache line.
const leastPrice = uint64(messageSize + cacheLine)

func price(size int) uint64 {
	if size <= cacheLine {
		return leastPrice
	}
	return uint64(messageSize + 1<<(sizeClass(size)&63))
}

// affords reports whether an eager message keeps what the peer may have to store within credit.
func (l *link) affords(size, credit int) bool {
	if l.spent+price(size)-l.refunded > uint64(credit) && l.wire == 0 {
		l.refunded = l.out.control.Ptr().refunded.Load()
	}
	return l.spent+price(size)-l.refunded <= uint64(credit)
}

func (l *link) refund(size int) {
	l.owed += price(size)
	if l.owed-l.repaid >= refundBatch {
		l.repaid = l.owed
		l.in.control.Ptr().refunded.Store(l.owed)
	}
}
