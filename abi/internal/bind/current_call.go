package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/rt/ccall"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// currentCall returns the MPI call that the calling thread is in, for the engine's wait record.
// Only the front knows that for each thread.
func currentCall() (waitstate.Call, string) {
	return raw.At[handle.Frame](ccall.Call(program.Front.CurrentFrame)).Call(), ""
}
