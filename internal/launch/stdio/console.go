// Package stdio carries the ranks' output to mpirun's own without mixing their lines, and mpirun's input to a remote rank 0.
//
// On each host, Pipes reads the ranks' pipes and passes whole lines on. If the supervisor is in the same process, they go
// straight to its Console. Otherwise a Forwarder sends them as messages, which the supervisor hands to Console.Receive.
package stdio

import (
	"cmp"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/message"
)

// Console is mpirun's standard output and error.
type Console struct {
	Pipes                // for ranks that this process starts itself
	stdout, stderr *sink // the same if they are merged
	tagged         bool
	tagPrefix      string
	interrupted    chan struct{}
	remote         map[message.Stream]*writer
}

// NewConsole returns the console of a job. If tagged is set, each line starts with its rank, and with spawnedJob unless that is 0.
func NewConsole(tagged bool, spawnedJob int) *Console {
	c := &Console{tagged: tagged, interrupted: make(chan struct{}), remote: map[message.Stream]*writer{}}
	if spawnedJob != 0 {
		c.tagPrefix = fmt.Sprint(spawnedJob, ".")
	}
	c.Merged = sameFile(unix.Stdout, unix.Stderr)
	c.open = func(s message.Stream) destination { return c.writer(s) }
	c.stdout = newSink(Descriptor(unix.Stdout), c.interrupted)
	c.stderr = c.stdout
	if !c.Merged {
		c.stderr = newSink(Descriptor(unix.Stderr), c.interrupted)
	}
	return c
}

// sameFile reports whether two descriptors lead to one place, as on a terminal or after 2>&1.
func sameFile(a, b int) bool {
	var x, y unix.Stat_t
	return unix.Fstat(a, &x) == nil && unix.Fstat(b, &y) == nil && x.Dev == y.Dev && x.Ino == y.Ino
}

func (c *Console) writer(s message.Stream) *writer {
	w := &writer{sink: c.stdout}
	if s.FD == unix.Stderr {
		w.sink = c.stderr
	}
	if c.tagged && s.Rank != message.None { // a spawned job has tagged its own lines
		w.tag = fmt.Appendf(nil, "[%s%d] ", c.tagPrefix, s.Rank)
	}
	return w
}

// Receive writes output from another process in the background, and then calls ack. Calls must not overlap.
func (c *Console) Receive(o message.Output, ack func(message.OutputAck)) {
	w := c.remote[o.Stream]
	if w == nil {
		w = c.writer(o.Stream)
		c.remote[o.Stream] = w
	}
	if len(o.Data) == 0 {
		delete(c.remote, o.Stream)
		c.copying.Go(w.close)
		return
	}
	c.copying.Go(func() { ack(message.OutputAck{Stream: o.Stream, Open: w.write(o.Data)}) })
}

// Print writes the launcher's own lines to standard error, each after "tutti: ".
func (c *Console) Print(lines ...string) {
	w := &writer{sink: c.stderr, tag: []byte("tutti: ")}
	for _, line := range lines {
		w.write([]byte(line + "\n"))
	}
}

// PrintAsync prints in the background. Wait waits for it.
func (c *Console) PrintAsync(lines ...string) { c.copying.Go(func() { c.Print(lines...) }) }

// PrintRaw writes text, which must not be empty, to standard error as it is.
func (c *Console) PrintRaw(text []byte) { (&writer{sink: c.stderr}).write(text) }

// Interrupt says that the grace period has begun. From then on, losing the output's reader does not give the ranks SIGPIPE.
func (c *Console) Interrupt() { close(c.interrupted) }

// ReaderGone reports whether the reader of the output has exited, as in "mpirun ./app | head".
func (c *Console) ReaderGone() bool { return c.stdout.closed.Load() || c.stderr.closed.Load() }

// Finish waits for the last of the ranks' output, and prints the launcher's last
// lines. It reports whether everything that had a reader was written.
func (c *Console) Finish(lines []string) bool {
	c.Wait()
	lost := cmp.Or(c.stdout.err, c.stderr.err)
	c.Print(lines...)
	if lost != nil {
		c.Print("some of the ranks' output was lost: " + lost.Error())
	}
	return lost == nil
}

// Descriptor is an io.Writer that does without os.File, which dies of SIGPIPE on
// standard output, and fails if another program makes a shared terminal non-blocking.
type Descriptor int

func (d Descriptor) Write(p []byte) (done int, err error) {
	for done < len(p) {
		n, err := unix.Write(int(d), p[done:])
		switch {
		case err == nil:
			done += n
		case errors.Is(err, unix.EAGAIN):
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(d), Events: unix.POLLOUT}}, -1) // the next write reports any error
		case !errors.Is(err, unix.EINTR):
			return done, err
		}
	}
	return done, nil
}
