package cpu

import (
	"math"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

var nonTemporalCode, fenceCode, timeLoadCode uintptr

// CopyNonTemporal copies n bytes to the start of a cache line, and leaves them in memory rather than in this core's
// cache. FenceNonTemporal must follow before another core is told of them.
//
//go:noinline
func CopyNonTemporal(dst, src uintptr, n int) {
	whole := uintptr(n) &^ (CacheLine - 1)
	raw.Copy(dst+whole, src+whole, n%CacheLine)
	if whole > 0 {
		Call(&nonTemporalCode, dst, src, whole, 0)
	}
}

// FenceNonTemporal orders the non-temporal stores so far before any later store.
//
//go:noinline
func FenceNonTemporal() {
	Call(&fenceCode, 0, 0, 0, 0)
}

// timeLoad loads a word, after its line has been put out of all caches if evict is 1.
//
//go:noinline
func timeLoad(addr, evict uintptr) (word, ticks uint32) {
	both := Call(&timeLoadCode, addr, evict, 0, 0)
	return uint32(both >> 32), uint32(both)
}

var (
	slowLoad  atomic.Uint32 // in Ticks, or 0 until it has been measured
	probeArea [3 * CacheLine]byte
)

// TimedLoad loads a word, and reports whether that took nearly as long as a load from memory, or longer.
func TimedLoad(addr uintptr) (word uint32, slow bool) {
	word, ticks := timeLoad(addr, 0)
	if slowLoad.Load() == 0 {
		line, cached, evicted := raw.Addr(&probeArea[CacheLine]), uint32(math.MaxUint32), uint32(math.MaxUint32)
		for range 8 {
			_, miss := timeLoad(line, 1)
			_, hit := timeLoad(line, 0)
			cached, evicted = min(cached, hit), min(evicted, miss)
		}
		slowLoad.Store(cached/4 + evicted/4*3)
	}
	return word, ticks > slowLoad.Load()
}
