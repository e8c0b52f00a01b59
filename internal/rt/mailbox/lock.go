package mailbox

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/node"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// queueLock is held by whoever applies a queue's operations. Its holder never waits for another rank's MPI call.
// Releasing it wakes nobody, since that would need a fence, and so make the target wait until the origin has seen each result.
type queueLock struct{ word atomic.Uint32 }

func (l *queueLock) try() bool { return l.word.CompareAndSwap(0, 1) }

func (l *queueLock) release() { cpu.Release(&l.word) }

func (l *queueLock) take() {
	for began := uint64(0); l.word.Load() != 0 || !l.try(); cpu.Pause() {
		switch now := cpu.Ticks(); {
		case began == 0:
			began = now
		case now-began < minTimeout:
		case now-began < node.MinTimeSlice: // the holder has lost its CPU
			sys.Yield()
		default: // it has been stopped
			sys.FutexWait(&l.word, 1, 1e6)
		}
	}
}
