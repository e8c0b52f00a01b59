//go:build !race

package cpu

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/toolchain"
)

// Release clears a lock word after all earlier reads and writes, without the fence
// of an atomic store. Neither this processor nor the tested compiler moves them past a store.
func Release(word *atomic.Uint32) {
	if toolchain.Tested {
		*(*uint32)(unsafe.Pointer(word)) = 0
	} else {
		word.Store(0)
	}
}

// Publish is Release for any value.
func Publish(word *atomic.Uint64, value uint64) {
	if toolchain.Tested {
		*(*uint64)(unsafe.Pointer(word)) = value
	} else {
		word.Store(value)
	}
}
