package handle

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/file"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// FileKind stands in for the null handle of files where that must tell their kind, since MPI_FILE_NULL
// is 0. An MPI_File is a pointer that holds a Handle, so it converts to an integer with a cast.
const FileKind Handle = 4 << 26

// Files is the table of files.
var Files Table[File]

// File is an open file, or with no File the null one.
type File struct {
	*file.File
	Errhandler atomic.Pointer[Errhandler]
	Types      atomic.Pointer[[2]*Datatype] // of its view, if it has been given one
}

// OfBasic returns the handle of a predefined datatype.
func OfBasic(t *datatype.Type) Handle {
	for _, p := range predefinedTypes {
		if p.t == t {
			return p.handle
		}
	}
	return MPI_DATATYPE_NULL
}
