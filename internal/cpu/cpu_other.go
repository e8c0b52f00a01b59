//go:build !amd64 || go1.27

package cpu

import (
	"time"

	"github.com/tutti-mpi/tutti/internal/raw"
)

var started = time.Now()

// Ticks returns a count that grows by two or three every nanosecond.
func Ticks() uint64 { return uint64(time.Since(started)) * 5 / 2 }

// Pause tells the core that the caller is spinning.
func Pause() {}

// Fetch starts to fetch n > 0 cache lines that the caller is about to read.
func Fetch(uintptr, int) {}

// Own starts to fetch n > 0 cache lines that the caller is about to write.
func Own(uintptr, int) {}

// Copy copies n bytes between ranges that do not overlap.
func Copy(dst, src uintptr, n int) { raw.Copy(dst, src, n) }
