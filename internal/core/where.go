package core

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// Where returns the place in the program of a return address, such as "solver.c:88". Unless the program is in Go it asks
// the launcher, which may take long. All the calls of a Python script have the same few addresses, which inPython tells.
func (p *Process) Where(caller uintptr) (text string, inPython bool) {
	if p.goroutines {
		frames := runtime.CallersFrames([]uintptr{caller, 0}) // without a second address it would leave out inlined calls
		frame, _ := frames.Next()
		if frame.Func == nil && strings.HasPrefix(frame.Function, waitstate.GoBinding) {
			frame, _ = frames.Next()
		}
		if frame.File != "" {
			return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line), false
		}
	} else if supervisor, ok := p.Launcher.(bootstrap.Supervisor); ok {
		if text, inPython := supervisor.SourceLine(caller); text != "" {
			return text, inPython
		}
	}
	return fmt.Sprintf("%#x", caller), false
}
