package rig

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// Deadline bounds the wait for a command.
const Deadline = time.Minute

// Command is a command that was started on a host.
type Command struct {
	Process *os.Process
	Stdin   io.WriteCloser

	cmd            *exec.Cmd
	stdout, stderr text
	ended          chan struct{}
}

// Result is what a command has written, and how it ended.
type Result struct {
	Status         int // -1 if it still runs, or did not end by itself
	Stdout, Stderr string
}

func (r Result) String() string {
	return fmt.Sprintf("status %d\nstdout:\n%s\nstderr:\n%s", r.Status, r.Stdout, r.Stderr)
}

// Start starts a command in root's home, with little in its environment.
// The words are those of env(1), so they may begin with -C FOLDER and NAME=VALUE.
func (h *Host) Start(words ...string) *Command {
	h.cluster.t.Helper()
	return h.start(words, "net", "uts", "ipc", "pid", "mnt")
}

func (h *Host) start(words []string, namespaces ...string) *Command {
	h.cluster.t.Helper()
	cmd := exec.Command("/usr/bin/env", words...)
	c := &Command{cmd: cmd, ended: make(chan struct{})}
	cmd.Dir, cmd.Env = h.cluster.dir, h.cluster.environ()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &c.stdout, &c.stderr, 2*time.Second
	var err error
	c.Stdin, err = cmd.StdinPipe()
	h.cluster.check(err)
	h.cluster.check(h.within(cmd.Start, namespaces...))
	c.Process = cmd.Process
	go func() {
		_ = cmd.Wait() // Result has the status
		close(c.ended)
	}()
	return c
}

// Ended reports whether the command has ended.
func (c *Command) Ended() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

// SoFar returns the result without waiting.
func (c *Command) SoFar() Result {
	status := -1
	if c.Ended() {
		status = c.cmd.ProcessState.ExitCode()
	}
	return Result{status, c.stdout.String(), c.stderr.String()}
}

// Wait waits for the command's end, and kills it at the limit.
func (c *Command) Wait(limit time.Duration) Result {
	late := time.AfterFunc(limit, func() {
		fmt.Fprintf(&c.stderr, "(killed by the test after %v)\n", limit)
		_ = c.Process.Kill() // it may just have ended
	})
	defer late.Stop()
	<-c.ended
	return c.SoFar()
}

// Run runs a command that has no input.
func (h *Host) Run(words ...string) Result {
	h.cluster.t.Helper()
	c := h.Start(words...)
	c.Stdin.Close()
	return c.Wait(Deadline)
}

// Output runs a command that must succeed.
func (h *Host) Output(words ...string) string {
	h.cluster.t.Helper()
	r := h.Run(words...)
	if r.Status != 0 {
		h.cluster.t.Fatalf("%q on %s: %v", words, h.Name, r)
	}
	return r.Stdout
}

// Eventually fails the test unless check returns nil within half the Deadline.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	for begun := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Since(begun) > Deadline/2 {
			t.Fatal(err)
		}
	}
}

// text can be read while it is written.
type text struct {
	lock sync.Mutex
	all  strings.Builder
}

func (t *text) Write(data []byte) (int, error) {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.all.Write(data)
}

func (t *text) String() string {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.all.String()
}
