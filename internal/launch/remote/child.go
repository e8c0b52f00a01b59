package remote

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

const (
	// maxTail is how many bytes of a child's standard error are kept.
	maxTail = 2048
	// tailDelay bounds the wait for the end of a dead child's standard error, which a daemon that it started may hold open.
	tailDelay = 200 * time.Millisecond
)

// child is a starter, or this host's agent.
type child struct {
	name    string // for messages
	pid     int
	channel *os.File
	fd      int // of the channel
	stderr  tail

	exited chan struct{}
	status unix.WaitStatus // valid once exited is closed
}

// startChild calls fork with the child's end of the channel, and a descriptor for its standard error.
func startChild(name string, fork func(channel, stderr uintptr) (pid int, err error)) (*child, error) {
	errorsIn, errorsOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer errorsOut.Close()
	c := &child{name: name, exited: make(chan struct{})}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		defer errorsIn.Close()
		_, _ = io.Copy(&c.stderr, errorsIn)
	}()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[1])
	c.channel, c.fd = proc.Pollable(pair[0]), pair[0]
	c.pid, err = fork(uintptr(pair[1]), errorsOut.Fd())
	if err != nil {
		c.channel.Close()
		return nil, err
	}
	go func() {
		defer close(c.exited)
		_, c.status, _ = proc.Wait(c.pid)
		_ = unix.Shutdown(c.fd, unix.SHUT_RDWR) // its own children may hold the channel open
		proc.Within(tailDelay, copied)
	}()
	return c, nil
}

// stop closes the channel and waits up to limit for the child to exit. It reports whether it then had to signal the child.
func (c *child) stop(limit time.Duration) (signalled bool) {
	_ = unix.Shutdown(c.fd, unix.SHUT_WR)
	// SIGTERM comes first so that srun can cancel its step.
	for _, sig := range []syscall.Signal{unix.SIGTERM, unix.SIGKILL} {
		if proc.Within(limit, c.exited) {
			break
		}
		if err := unix.Kill(-c.pid, sig); err != nil { // ssh leads a group, with its proxy, but an agent may not
			_ = unix.Kill(c.pid, sig)
		}
		signalled = true
		limit = proc.KillDelay
	}
	<-c.exited
	c.channel.Close()
	return signalled
}

// describeExit says how a child that has exited did so.
func (c *child) describeExit() string {
	_, how := proc.DescribeExit(c.status)
	return c.name + " " + how
}

// tail keeps the last maxTail bytes that are written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-maxTail):]
	return len(p), nil
}

// quote returns each line, indented, after a newline.
func (t *tail) quote() (text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for line := range bytes.Lines(t.text) {
		if line := strings.TrimSpace(string(line)); line != "" {
			text += "\n  " + line
		}
	}
	return text
}
