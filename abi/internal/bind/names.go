package bind

import (
	"strings"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
)

// Spaces count at the start of an object's name, but not at its end.
func setName(label *atomic.Pointer[string], name string) error {
	name = strings.TrimRight(name, " ")
	label.Store(&name)
	return nil
}

func getName(label *atomic.Pointer[string], otherwise string) (string, int, error) {
	if name := label.Load(); name != nil {
		return counted(*name, handle.MPI_MAX_OBJECT_NAME)
	}
	return counted(otherwise, handle.MPI_MAX_OBJECT_NAME)
}
