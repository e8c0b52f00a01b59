package rmaop

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Lock takes the mutex, and sleeps for it if need be.
func (m *Mutex) Lock() {
	if m.Try() {
		return
	}
	for m.word.Swap(contended) != free {
		FutexWait(&m.word, contended)
	}
}

// FutexWait sleeps while a word in shared memory has a value. It may return sooner. Unlike sys.BlockOnFutex,
// it does not hand the goroutine's processor to another thread at once, since most of these sleeps are short.
func FutexWait(word *atomic.Uint32, value uint32) {
	const futexWait = 0
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(value), 0, 0, 0)
}
