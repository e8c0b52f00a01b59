package agent

import (
	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/profile"
	"github.com/tutti-mpi/tutti/internal/profile/source"
	"github.com/tutti-mpi/tutti/internal/stack"
)

// A rank reads no debug information itself, and asks its agent for the source lines of its calls.

func (a *Agent) sourceLine(c *conn, addr uintptr) pmi.Message {
	code := source.MapOf(c.Sender)
	if stack.InPython(code, addr) {
		return pmi.AnswerWhere(profile.UnknownPythonLine, true)
	}
	return pmi.AnswerWhere(fault.Printable(a.sources.Find(code, addr).String()), false)
}

// pythonLine keeps the process open, since it asks at each of its calls.
func (a *Agent) pythonLine(c *conn, thread int) pmi.Message {
	if c.python == nil || c.python.PID != c.Sender {
		c.closePython()
		process, _ := procfs.Find(c.Sender) // if it has ended, there is no line
		c.python = (&stack.Reader{Sources: &a.sources}).Open(process)
	}
	return pmi.AnswerWhere(c.python.PythonLine(thread), true)
}

func (c *conn) closePython() {
	if c.python != nil {
		c.python.Close()
	}
}
