package bind

import (
	"strings"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/mpit"
	"github.com/tutti-mpi/tutti/internal/fault"
)

func (c *call) isToolCall() bool { return strings.HasPrefix(c.BaseName(), "MPI_T_") }

// enterTools begins the stub of an MPI_T function. Those never call an error handler.
func (c *call) enterTools() {
	c.handler = handle.Errhandlers.Lookup(handle.MPI_ERRORS_RETURN)
	mpit.Lock()
	if !mpit.Initialized() && c.Function != handle.MPI_T_init_thread {
		c.err = fault.ToolNotInitialized
	}
}

// toolObject returns the object that a handle or an index names, unless the call has already failed.
func toolObject[T any](c *call, a arg, find func(int) (*T, error)) (object *T) {
	if c.err == nil {
		object, c.err = find(a.word)
	}
	return object
}

// leaveTools ends the stub of an MPI_T function. Those return a bare MPI_T_ERR_ class, with no message.
func (c *call) leaveTools() {
	mpit.Unlock()
	if class, bare := c.err.(fault.Class); bare { //nolint:errorlint // a wrapped class is not the tool interface's
		c.err = literalCode(class)
	} else if c.err != nil {
		c.err = literalCode(fault.ToolInvalid)
	}
}
