package match

import "sync/atomic"

// The contexts that need no making.
const (
	WorldContext = 0
	SelfContext  = 2
	FinalContext = 4 // of MPI_Finalize's barriers
)

const makerShift = 40

// NewContext returns the context that a world rank makes with a count, from 1 up.
func NewContext(maker int, count uint64) uint64 { return uint64(maker+1)<<makerShift | 2*count }

// Contexts makes one world rank's contexts.
type Contexts struct {
	Maker int
	count atomic.Uint64
}

// Next returns a context that has never been used.
func (c *Contexts) Next() uint64 { return NewContext(c.Maker, c.count.Add(1)) }

// Origin is the inverse of NewContext, and reports false for any other context.
func Origin(context uint64) (maker int, count uint64, made bool) {
	return int(context>>makerShift) - 1, context % (1 << makerShift) / 2, context>>makerShift != 0 && context>>62 == 0
}
