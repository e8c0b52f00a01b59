//go:build race

package rmaop

import "sync/atomic"

var raceEpoch atomic.Uint32

// RaceSync tells the race detector, which cannot see into shared memory, that
// the caller may be ordered after any goroutine that has called it before.
func RaceSync() { raceEpoch.Add(1) }
