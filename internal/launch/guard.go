package launch

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// AgentName is the name under which Run starts its own executable again. That
// process must call Agent.
const AgentName = "tutti-agent"

// A byte on the lifeline is a signal's number, plus this if the ranks have had the signal already.
const delivered = 0x80

// Run runs the job and returns its exit status. It takes over the process's
// signals and children, so the process should then exit.
func (j *Job) Run() int {
	for _, note := range j.notes {
		fmt.Fprintln(os.Stderr, "tutti:", note)
	}
	agent, lifeline, err := j.startAgent()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tutti: cannot start the job:", err)
		return statusFailed
	}

	// Only now, so that the ranks inherit an ignored SIGINT. A signal that comes
	// earlier kills this process, which ends the job as well.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2)
	if !signal.Ignored(unix.SIGHUP) {
		signal.Notify(signals, unix.SIGHUP)
	}
	go func() {
		for sig := range signals {
			word := byte(sig.(syscall.Signal))
			if (sig == unix.SIGINT || sig == unix.SIGQUIT) && inForeground() {
				word |= delivered
			}
			_, _ = unix.Write(lifeline, []byte{word}) // fails only once the agent has gone
		}
	}()

	_, status, _ := wait(agent)
	if !status.Signaled() {
		return status.ExitStatus()
	}
	for left := true; left; {
		left = false
		for _, pid := range descendants(0) {
			left = unix.Kill(pid, unix.SIGKILL) == nil || left
		}
		if left {
			_, _, _ = wait(-1)
		}
	}
	fmt.Fprintf(os.Stderr, "tutti: the job's agent was killed by %s\n", signalName(status.Signal()))
	return statusSignal + int(status.Signal())
}

func (j *Job) startAgent() (pid, lifeline int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, 0, err
	}
	if err := adoptOrphans(); err != nil {
		return 0, 0, err
	}
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return 0, 0, err
	}
	defer unix.Close(ends[0])

	// Each time that a process with threads outgrows its table of descriptors, the
	// kernel stalls it for milliseconds. A high number for the lifeline sizes the
	// agent's table while it has only one thread.
	ranks := 0
	for _, p := range j.programs {
		ranks += p.ranks
	}
	const scratch = 4 // ForkExec moves descriptors through the numbers above the table
	files := childFiles(min(descriptorsFor(ranks), descriptorLimit()-scratch))
	files[len(files)-1] = uintptr(ends[0])
	argv := append([]string{AgentName, strconv.Itoa(len(files) - 1)}, j.args...)
	pid, err = syscall.ForkExec(self, argv, &syscall.ProcAttr{Env: j.inherited, Files: files})
	return pid, ends[1], err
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

// wait waits for the end of a child, or of any child if pid is -1.
func wait(pid int) (ended int, status unix.WaitStatus, err error) {
	for {
		if ended, err = unix.Wait4(pid, &status, 0, nil); !errors.Is(err, unix.EINTR) {
			return ended, status, err
		}
	}
}
