package handle

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rma"
)

// Wins is the table of windows.
var Wins Table[Win]

// Win is a window. Its communicator's Owner is its handle.
type Win struct {
	*rma.Window
	Errhandler atomic.Pointer[Errhandler]
	Label      atomic.Pointer[string] // from MPI_Win_set_name
	Attributes Attributes
	Hints      Info
	// Predefined has the attributes from MPI_WIN_BASE to MPI_WIN_MODEL.
	Predefined [5]Attribute
}
