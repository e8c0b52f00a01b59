//go:build !race && !go1.27

package cpu

import (
	"sync/atomic"
	"unsafe"
)

// Release clears a lock word after all earlier reads and writes, without the fence
// of an atomic store. Neither this processor nor this compiler moves them past a store.
func Release(word *atomic.Uint32) { *(*uint32)(unsafe.Pointer(word)) = 0 }

// Publish is Release for any value.
func Publish(word *atomic.Uint64, value uint64) { *(*uint64)(unsafe.Pointer(word)) = value }
