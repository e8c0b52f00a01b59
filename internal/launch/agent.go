package launch

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// Exit statuses other than a rank's own. Those from 124 up follow timeout(1) and the shell.
const (
	statusFailed    = 1
	statusUsage     = 2
	statusTimeout   = 124
	statusCannotRun = 126
	statusNotFound  = 127
	statusSignal    = 128 // plus the signal's number
)

// Report prints an error that keeps a job from starting, and returns the exit status for it.
func Report(err error) int {
	fmt.Fprintln(os.Stderr, "tutti:", err)
	return statusOf(err)
}

func statusOf(err error) int {
	if e, ok := errors.AsType[*startError](err); ok {
		return e.status()
	}
	if errors.Is(err, fault.Arg) {
		return statusUsage
	}
	return statusFailed
}

// Agent is the main function of the process that Run starts. Its arguments are
// the lifeline's descriptor and then mpirun's own.
func Agent(args []string) int {
	lifeline := 0
	if len(args) > 0 {
		lifeline, _ = strconv.Atoi(args[0])
	}
	if lifeline <= unix.Stderr {
		return Report(fault.New(fault.Arg, "%s is started by mpirun, not by hand", AgentName))
	}
	unix.CloseOnExec(lifeline)
	job, err := Parse(args[1:], os.Environ())
	if err != nil {
		return Report(err)
	}
	ranks, report, err := job.layout()
	if err != nil {
		return Report(err)
	}
	for _, line := range report {
		fmt.Fprintln(os.Stderr, "tutti:", line)
	}
	console := newConsole(job.values.TagOutput)
	requests := listen(os.NewFile(uintptr(lifeline), "lifeline"))
	n, err := startNode(ranks, console)
	if err != nil {
		return Report(err)
	}
	return supervise(n, ranks, console, requests, job.values.Timeout)
}

// request is a signal that the user sent to the job.
type request struct {
	signal    syscall.Signal // SIGKILL if the guard has died
	delivered bool           // to the ranks as well
}

func listen(lifeline *os.File) <-chan request {
	requests := make(chan request)
	go func() {
		for word := make([]byte, 1); ; {
			if _, err := lifeline.Read(word); err != nil {
				requests <- request{signal: unix.SIGKILL}
				return
			}
			requests <- request{syscall.Signal(word[0] &^ delivered), word[0]&delivered != 0}
		}
	}()
	// A batch system signals every process of a job, and this one must live to clean up.
	signals := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	go func() { requests <- request{signal: (<-signals).(syscall.Signal)} }()
	return requests
}

func signalName(sig syscall.Signal) string {
	if name := unix.SignalName(sig); name != "" {
		return name + " (" + sig.String() + ")"
	}
	return sig.String()
}
