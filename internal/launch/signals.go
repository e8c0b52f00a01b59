package launch

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// endingSignals are those that end a job, after a grace period.
var endingSignals = []syscall.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT}

func unignoredEndingSignals() []syscall.Signal {
	return slices.DeleteFunc(slices.Clone(endingSignals), func(sig syscall.Signal) bool { return signal.Ignored(sig) })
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
	for _, sig := range unignoredEndingSignals() {
		signal.Notify(signals, sig)
	}
	return signals
}

// heed gives mpirun's signals to the supervisor, and takes the other hosts along when it is suspended.
func (t *tree) heed(supervisor chan<- syscall.Signal) {
	signals := userSignals()
	signal.Notify(signals, unix.SIGTSTP, unix.SIGTTIN, unix.SIGCONT)
	signal.Ignore(unix.SIGTTOU) // as on one machine, a job in the background may write
	for sig := range signals {
		switch sig {
		case unix.SIGTSTP, unix.SIGTTIN:
			t.send(everyone, pass{unix.SIGSTOP, sig == unix.SIGTSTP && inForeground()})
			t.send(everyone, hold{true})
			deadline := time.Now().Add(killDelay)
			for _, l := range t.links {
				within(time.Until(deadline), l.warned)
			}
			_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
		case unix.SIGCONT:
			t.send(everyone, hold{false})
			t.send(everyone, pass{Signal: unix.SIGCONT})
		default:
			supervisor <- sig.(syscall.Signal)
		}
	}
}

// inForeground reports whether keys such as Ctrl-Z signal this process group, ranks included.
func inForeground() bool {
	tty, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer unix.Close(tty)
	group, err := unix.IoctlGetUint32(tty, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

// signalSet returns the kernel's form of a set of signals.
func signalSet(signals ...syscall.Signal) (set uint64) {
	for _, sig := range signals {
		set |= 1 << (sig - 1)
	}
	return set
}

// blockSignals adds to the mask of the calling thread, which is locked, and returns a function that undoes that.
func blockSignals(set uint64) (restore func()) {
	var blocked, before unix.Sigset_t
	blocked.Val[0] = set
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before) // fails only for a bad argument
	return func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }
}

func signalName(sig syscall.Signal) string {
	if name := unix.SignalName(sig); name != "" {
		return name + " (" + sig.String() + ")"
	}
	return sig.String()
}
