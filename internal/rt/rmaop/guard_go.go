package rmaop

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Lock takes the guard, and sleeps for it if need be.
func (g *Mutex) Lock() {
	if g.Try() {
		return
	}
	for g.word.Swap(wanted) != free {
		Sleep(&g.word, wanted)
	}
}

// Sleep sleeps while a word has a value. It may return sooner.
func Sleep(word *atomic.Uint32, value uint32) {
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(value), 0, 0, 0)
}
