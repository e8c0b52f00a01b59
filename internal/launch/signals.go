package launch

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// request is a signal that the user sent to the job.
type request struct {
	signal    syscall.Signal // SIGKILL if the guard has died
	delivered bool           // to this host's ranks as well
}

func requestOf(sig os.Signal) request {
	typed := sig == unix.SIGINT || sig == unix.SIGQUIT || sig == unix.SIGTSTP
	return request{sig.(syscall.Signal), typed && inForeground()}
}

// userSignals catches what mpirun passes on. The caller has started this host's agent
// already, so that the ranks inherit an ignored SIGINT. A signal that comes earlier
// kills this process, which ends the job as well.
func userSignals() chan os.Signal {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, showSignal)
	if !signal.Ignored(unix.SIGHUP) {
		signal.Notify(signals, unix.SIGHUP)
	}
	return signals
}

// fatalSignals catches what would end an agent. A batch system signals every
// process of a job, and this one must live to clean up.
func fatalSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// heed turns mpirun's signals into requests, and takes the other hosts along when it is suspended.
func (t *tree) heed(requests chan<- request) {
	signals := userSignals()
	signal.Notify(signals, unix.SIGTSTP, unix.SIGTTIN, unix.SIGCONT)
	signal.Ignore(unix.SIGTTOU) // as on one machine, a job in the background may write
	for sig := range signals {
		switch r := requestOf(sig); sig {
		case unix.SIGTSTP, unix.SIGTTIN:
			t.send(everyone, pass{unix.SIGSTOP, r.delivered})
			t.send(everyone, hold{true})
			deadline := time.Now().Add(grace)
			for _, l := range t.links {
				within(time.Until(deadline), l.warned)
			}
			_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
		case unix.SIGCONT:
			t.send(everyone, hold{false})
			t.send(everyone, pass{Signal: unix.SIGCONT})
		default:
			requests <- r
		}
	}
}

// inForeground reports whether keys such as Ctrl-C signal this process group, ranks included.
func inForeground() bool {
	tty, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer unix.Close(tty)
	group, err := unix.IoctlGetUint32(tty, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

func signalName(sig syscall.Signal) string {
	if name := unix.SignalName(sig); name != "" {
		return name + " (" + sig.String() + ")"
	}
	return sig.String()
}
