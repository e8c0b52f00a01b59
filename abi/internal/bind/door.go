package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// crossing is where the front answers, under the engine's lock.
var crossing raw.Ref[handle.Frame]

// door tells the engine which call a thread is about to sleep in. Only the front knows that for each thread.
func door(libc Libc) func() (engine.Call, string) {
	return func() (engine.Call, string) {
		libc.CallBack(front.Crossing, raw.Addr(&crossing))
		return crossing.Ptr().Call(), ""
	}
}
