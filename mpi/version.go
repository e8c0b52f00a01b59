package mpi

import (
	"runtime"

	"github.com/tutti-mpi/tutti/internal"
)

// LibraryVersion returns the versions of Tutti and of Go, as MPI_Get_library_version does.
func LibraryVersion() string { return "Tutti " + internal.Release + ", " + runtime.Version() }
