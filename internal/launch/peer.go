package launch

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxWords = 2048
	// wordsDelay bounds the wait for a dead process's last words, whose pipe a daemon of its own may hold open.
	wordsDelay = 200 * time.Millisecond
)

// peer is a child process with an agent behind it: ssh, srun, or the agent itself.
type peer struct {
	name    string
	pid     int
	channel *os.File
	fd      int // the channel's
	words   words

	ended  chan struct{}
	status unix.WaitStatus
}

// startPeer calls fork with the child's end of the channel, and a descriptor for its complaints.
func startPeer(name string, fork func(channel, stderr uintptr) (pid int, err error)) (*peer, error) {
	complaints, stderr, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[1])
	p := &peer{name: name, channel: polled(pair[0]), fd: pair[0], ended: make(chan struct{})}
	p.pid, err = fork(uintptr(pair[1]), stderr.Fd())
	if err != nil {
		return nil, err
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		defer complaints.Close()
		_, _ = io.Copy(&p.words, complaints)
	}()
	go func() {
		defer close(p.ended)
		_, p.status, _ = wait(p.pid)
		_ = unix.Shutdown(p.fd, unix.SHUT_RDWR) // its children may hold the channel open
		within(wordsDelay, copied)
	}()
	return p, nil
}

// end closes the channel, gives the process some time to exit, and then makes it.
// It reports whether that was needed.
func (p *peer) end(patience time.Duration) (forced bool) {
	_ = unix.Shutdown(p.fd, unix.SHUT_WR)
	// SIGTERM comes first so that srun can cancel its step.
	for _, sig := range []syscall.Signal{unix.SIGTERM, unix.SIGKILL} {
		if within(patience, p.ended) {
			break
		}
		forced, patience = true, killDelay
		if unix.Kill(-p.pid, sig) != nil { // ssh leads a group, with its proxy
			_ = unix.Kill(p.pid, sig)
		}
	}
	<-p.ended
	p.channel.Close()
	return forced
}

// within reports whether something was received in time.
func within(limit time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

// words keeps the end of what a process has said.
type words struct {
	mu   sync.Mutex
	text []byte
}

func (w *words) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text = append(w.text, p...)
	w.text = w.text[max(0, len(w.text)-maxWords):]
	return len(p), nil
}

// quote returns each line, indented, after a newline.
func (w *words) quote() (text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for line := range bytes.Lines(w.text) {
		if line := strings.TrimSpace(string(line)); line != "" {
			text += "\n  " + line
		}
	}
	return text
}

// ending returns the shell's status for a process's end, and words for it.
func ending(status unix.WaitStatus) (code int, how string) {
	if status.Signaled() {
		return statusSignal + int(status.Signal()), "was killed by " + signalName(status.Signal())
	}
	return status.ExitStatus(), "exited with status " + strconv.Itoa(status.ExitStatus())
}
