//go:build !race

package mpi_test

import (
	"cmp"
	"fmt"
	"runtime"
	"testing"

	"github.com/tutti-mpi/tutti/mpi"
)

// Rank 0 counts the allocations of all four ranks, which make the same calls.
func TestWindowCallsAllocateNothing(t *testing.T) {
	const rounds = 200
	onWindows(t, 4096, func(world *mpi.Comm, w *mpi.Window[int]) (err error) {
		right, short, long := (world.Rank()+1)%4, make([]int, 2), make([]int, 4096)
		round := func() {
			for _, buf := range [...][]int{short, long} {
				err = cmp.Or(err, w.Fence(), w.Put(buf, right, 0), w.Fence(), w.Get(buf, right, 0), w.Fence())
			}
			err = cmp.Or(err, w.LockShared(right), w.Accumulate(long, right, 0, mpi.Sum), w.Flush(right), w.Unlock(right))
			err = cmp.Or(err, w.Lock(right), w.Put(short, right, 0), w.Unlock(right), w.Fence(), w.LockAll())
			_, fetchErr := w.FetchAndOp(1, right, 0, mpi.Sum)
			_, swapErr := w.CompareAndSwap(0, 1, right, 0)
			err = cmp.Or(err, fetchErr, swapErr, w.UnlockAll())
		}
		var before, after runtime.MemStats
		for i := range 2 * rounds {
			if i == rounds {
				runtime.ReadMemStats(&before)
			}
			round()
		}
		runtime.ReadMemStats(&after)
		// A few are left for the tuner, and for waits that are long enough to need a timer.
		if made := after.Mallocs - before.Mallocs; err == nil && world.Rank() == 0 && made >= 4*rounds {
			return fmt.Errorf("%d rounds made %d allocations", rounds, made)
		}
		return err
	})
}
