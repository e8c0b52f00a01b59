package handle

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rma"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Wins is the table of windows.
var Wins Table[Win]

// recent spares direct calls the table's chain of loads, which a flush's fence would wait for.
// It stays empty where calls may overlap.
var recent struct {
	handle Handle
	window raw.Ref[rma.Window]
}

// Window returns the one that h names, or nil.
func Window(h Handle) *rma.Window {
	if h == recent.handle {
		return recent.window.Ptr()
	}
	return findWindow(h)
}

//go:noinline
func findWindow(h Handle) *rma.Window {
	w := Wins.Lookup(h)
	if w == nil {
		return nil
	}
	if !Process.Load().Engine.Threaded() {
		recent.handle, recent.window = h, raw.RefTo(w.Window)
	}
	return w.Window
}

// ForgetWindow is for one that is being freed.
func ForgetWindow(h Handle) {
	if h == recent.handle {
		recent.handle, recent.window = 0, 0
	}
}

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
