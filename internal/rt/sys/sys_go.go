package sys

import (
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	_ "unsafe" // for go:linkname

	"golang.org/x/sys/unix"
)

// BeginBlocking gives the goroutine's processor to other goroutines, which could wait 10 ms for it
// during a raw system call. Until EndBlocking, the caller may call only go:nosplit functions.
//
//go:linkname BeginBlocking runtime.entersyscallblock
func BeginBlocking()

// EndBlocking takes a processor again.
//
//go:linkname EndBlocking runtime.exitsyscall
func EndBlocking()

// BlockOnFutex is FutexWait for a goroutine.
//
//go:nosplit
//go:norace
func BlockOnFutex(word *atomic.Uint32, value uint32, limit int64) {
	BeginBlocking()
	FutexWait(word, value, limit)
	EndBlocking()
}

// Restricted Go names the next two functions, but reaches them only in an
// engine whose callers are goroutines. Such an engine gets no direct calls.

// YieldGoroutine lets other goroutines run.
//
//go:noinline
func YieldGoroutine() { runtime.Gosched() }

// WakeGoroutine signals a channel that has room.
//
//go:noinline
func WakeGoroutine(c *chan struct{}) { *c <- struct{}{} }

// Random returns a number from the kernel. Go's own would be the same in two processes that were forked before MPI_Init.
func Random() uint64 {
	var word [8]byte
	if n, _ := unix.Getrandom(word[:], unix.GRND_NONBLOCK); n != len(word) {
		return rand.Uint64() ^ uint64(unix.Getpid())<<32
	}
	return binary.LittleEndian.Uint64(word[:])
}
