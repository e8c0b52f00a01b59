package proc

import (
	"errors"
	"io/fs"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// The exit statuses that the launcher uses besides a rank's own. Those from 124 up follow timeout(1) and the shell.
const (
	StatusFailed    = 1
	StatusUsage     = 2
	StatusTimeout   = 124
	StatusCannotRun = 126
	StatusNotFound  = 127
	StatusSignal    = 128 // plus the signal's number
)

// StatusOf returns the exit status for an error that keeps a job from starting.
func StatusOf(err error) int {
	start, isStart := errors.AsType[*StartError](err)
	switch {
	case isStart && errors.Is(start.Cause, fs.ErrNotExist):
		return StatusNotFound
	case isStart:
		return StatusCannotRun
	case errors.Is(err, fault.Arg):
		return StatusUsage
	}
	return StatusFailed
}

// StartError says why a program cannot be run.
type StartError struct {
	Program string
	Cause   error
}

func (e *StartError) Error() string {
	text := "cannot run " + e.Program + ": " + e.Cause.Error()
	if errors.Is(e.Cause, unix.EAGAIN) {
		text += ": raise ulimit -u"
	}
	return text
}

// DescribeExit returns the status that a shell would give for a process's end, and a phrase such as "exited with status 3".
func DescribeExit(status unix.WaitStatus) (code int, how string) {
	if status.Signaled() {
		return StatusSignal + int(status.Signal()), "was killed by " + SignalName(status.Signal())
	}
	return status.ExitStatus(), "exited with status " + strconv.Itoa(status.ExitStatus())
}
