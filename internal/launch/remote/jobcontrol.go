package remote

import (
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

// HandleSignals catches mpirun's signals, and never returns. It stops and resumes the
// other hosts along with mpirun, as for Ctrl-Z, and passes all other signals to the supervisor.
func (t *Tree) HandleSignals(supervisor chan<- os.Signal) {
	signals := proc.CatchUserSignals()
	signal.Notify(signals, unix.SIGTSTP, unix.SIGTTIN, unix.SIGCONT)
	signal.Ignore(unix.SIGTTOU) // as on one host, a job in the background may write
	for sig := range signals {
		switch sig {
		case unix.SIGTSTP, unix.SIGTTIN:
			t.Send(message.AllHosts, message.Signal{Signal: unix.SIGSTOP, FromTerminal: sig == unix.SIGTSTP && inForeground()})
			t.Send(message.AllHosts, message.Suspend{On: true})
			deadline := time.Now().Add(proc.KillDelay)
			for _, l := range t.links {
				proc.Within(time.Until(deadline), l.suspendSent)
			}
			_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
		case unix.SIGCONT:
			t.Send(message.AllHosts, message.Suspend{On: false})
			t.Send(message.AllHosts, message.Signal{Signal: unix.SIGCONT})
		default:
			supervisor <- sig
		}
	}
}

// inForeground reports whether keys such as Ctrl-Z signal this process group, which includes this host's ranks.
func inForeground() bool {
	tty, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer unix.Close(tty)
	group, err := unix.IoctlGetUint32(tty, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}
