//go:build !amd64 || race

package cpu

import "sync/atomic"

// Release clears a lock word after all earlier reads and writes.
func Release(word *atomic.Uint32) { word.Store(0) }

// Publish is Release for any value.
func Publish(word *atomic.Uint64, value uint64) { word.Store(value) }
