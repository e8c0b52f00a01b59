package cpu

// These words hold the addresses of the assembly routines, for Call.
var pauseCode, prefetchWriteCode, ticksCode, numberCode uintptr

// Pause tells the core that the caller is spinning.
//
//go:noinline
func Pause() {
	Call(&pauseCode, 0, 0, 0, 0)
}

// PrefetchForWrite starts to fetch n > 0 cache lines that the caller is about to write.
//
//go:noinline
func PrefetchForWrite(addr uintptr, n int) {
	Call(&prefetchWriteCode, addr, uintptr(n), 0, 0)
}

// Ticks returns a count that grows by two or three every nanosecond, the same in all processes.
//
//go:noinline
func Ticks() uint64 {
	return uint64(Call(&ticksCode, 0, 0, 0, 0))
}

// Some virtual machines hide the instruction.
var hasRDTSCP = detectRDTSCP()

func detectRDTSCP() bool

// Number returns the number of the CPU that the caller is on, or Unnumbered.
//
//go:noinline
func Number() int {
	if !hasRDTSCP {
		return Unnumbered
	}
	return int(Call(&numberCode, 0, 0, 0, 0))
}
