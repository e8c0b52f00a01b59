package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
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

// complaints is where Report prints. Those of a spawned job go to its parent instead.
var complaints io.Writer = os.Stderr

// Report prints an error that keeps a job from starting, and returns the exit status for it.
func Report(err error) int {
	fmt.Fprintln(complaints, "tutti:", err)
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

// Agent is the main function of the process that parents the ranks. Its first argument is its
// lifeline's descriptor. For a job on one machine, each program's count and mpirun's own arguments follow.
func Agent(args []string) int {
	lifeline := 0
	if len(args) > 1 {
		lifeline, _ = strconv.Atoi(args[0])
	}
	if lifeline <= unix.Stderr {
		return Report(fault.New(fault.Arg, "%s is started by mpirun, not by hand", AgentName))
	}
	unix.CloseOnExec(lifeline)
	if args[1] == linked {
		return serve(polled(lifeline))
	}
	job, err := Parse(args[2:], os.Environ())
	if err != nil {
		return Report(err)
	}
	status, err := job.runHere(strings.Split(args[1], ","), os.NewFile(uintptr(lifeline), "lifeline"))
	if err != nil {
		return Report(err)
	}
	return status
}

// runHere is both the supervisor and the only node.
func (j *Job) runHere(counts []string, lifeline *os.File) (status int, err error) {
	room, err := j.survey()
	if err != nil {
		return 0, err
	}
	var m rankMap
	programs := make([]process, len(j.programs))
	for app, p := range j.programs {
		count, _ := strconv.Atoi(counts[app])
		if count == 0 && len(j.programs) == 1 {
			count = j.defaultRanks(room)
		}
		m.apps = append(m.apps, slices.Repeat([]int{app}, max(1, count))...)
		if len(m.apps) > engine.MaxNodeRanks {
			return 0, fault.New(fault.Arg, "%d ranks do not fit: the limit is %d ranks a host", len(m.apps), engine.MaxNodeRanks)
		}
		programs[app], err = j.resolve(p)
		if err != nil {
			return 0, err
		}
	}
	m.hosts = make([]int, len(m.apps))

	console, events := j.newConsole(), newMailbox()
	n, err := newNode(func(event any) { events.put(0, event) }, &console.pipes, true, j.values.Grace)
	if err != nil {
		return 0, err
	}
	s := newSupervisor(j, console, events, func(_ int, order any) { n.obey(order) }, []site{{}})
	share := s.share(m)[0]
	ranks, report, err := j.layout(room, programs, share)
	if err != nil {
		return 0, err
	}
	if err := n.giveLedgers(j, share, ranks); err != nil {
		return 0, err
	} else if n.ledgers != nil {
		n.ledgers.SetClock(born, 0)
	}
	console.say(report)
	n.run(share, ranks)
	return s.supervise(listen(lifeline)), nil
}

// listen returns the signals that the guard passes on, one a byte, and SIGKILL when it has died.
func listen(lifeline *os.File) <-chan syscall.Signal {
	signals := make(chan syscall.Signal)
	go func() {
		for word := make([]byte, 1); ; {
			if _, err := lifeline.Read(word); err != nil {
				signals <- unix.SIGKILL
				return
			}
			signals <- syscall.Signal(word[0])
		}
	}()
	return signals
}
