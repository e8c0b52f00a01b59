//go:build race

package rmaop

import "sync/atomic"

var meetings atomic.Uint32

// Meet tells the race detector, which cannot see into shared memory, that
// the caller may follow any goroutine that has called it before.
func Meet() { meetings.Add(1) }
