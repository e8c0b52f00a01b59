package bind

import (
	"strings"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
)

// setName names an object. Leading spaces are part of the name, and trailing ones are not.
func setName(label *atomic.Pointer[string], name string) error {
	name = strings.TrimRight(name, " ")
	label.Store(&name)
	return nil
}

func getName(label *atomic.Pointer[string], defaultName string) (string, int, error) {
	if name := label.Load(); name != nil {
		return counted(*name, handle.MPI_MAX_OBJECT_NAME)
	}
	return counted(defaultName, handle.MPI_MAX_OBJECT_NAME)
}
