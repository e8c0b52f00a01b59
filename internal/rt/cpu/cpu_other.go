//go:build !amd64

package cpu

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

//go:linkname nanotime runtime.nanotime
func nanotime() int64

// Ticks returns a count that grows by two or three every nanosecond, the same in all processes.
func Ticks() uint64 { return uint64(nanotime()) * 5 / 2 }

// Pause tells the core that the caller is spinning.
func Pause() {}

// PrefetchForWrite starts to fetch n > 0 cache lines that the caller is about to write.
func PrefetchForWrite(uintptr, int) {}

// Copy copies n bytes between ranges that do not overlap.
func Copy(dst, src uintptr, n int) { raw.Copy(dst, src, n) }

// CopyNonTemporal is Copy.
func CopyNonTemporal(dst, src uintptr, n int) { raw.Copy(dst, src, n) }

// FenceNonTemporal does nothing.
func FenceNonTemporal() {}

// TimedLoad loads a word. It is never slow, since no clock here is fine enough to tell.
func TimedLoad(addr uintptr) (word uint32, slow bool) {
	return atomic.LoadUint32(raw.At[uint32](addr)), false
}

// MaskTraps does nothing: only direct calls need it.
func MaskTraps() uint32 { return 0 }

// RestoreTraps does nothing.
func RestoreTraps(uint32) {}

// Number returns the number of the CPU that the caller is on.
func Number() int {
	var number uint32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&number)), 0, 0) // it never fails
	return int(number)
}
