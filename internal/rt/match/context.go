package match

// The contexts that need no making.
const (
	WorldContext = 0
	SelfContext  = 2
	FinalContext = 4 // of MPI_Finalize's barriers
)

const makerShift = 40

// NewContext returns the context that a world rank makes with a count, from 1 up.
func NewContext(maker int, count uint64) uint64 { return uint64(maker+1)<<makerShift | 2*count }

// Origin is the inverse of NewContext, and reports false for any other context.
func Origin(context uint64) (maker int, count uint64, made bool) {
	return int(context>>makerShift) - 1, context % (1 << makerShift) / 2, context>>makerShift != 0 && context>>62 == 0
}
