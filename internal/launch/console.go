package launch

import (
	"cmp"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// console carries the ranks' output to the launcher's own.
type console struct {
	pipes
	stdout, stderr *sink // the same if they are merged
	tagged         bool
	job            string        // in a spawned one's tags, its number and a dot
	interrupted    chan struct{} // the sinks'
}

func newConsole(tagged bool) *console {
	c := &console{stdout: newSink(descriptor(unix.Stdout)), tagged: tagged, interrupted: make(chan struct{})}
	c.merged, c.open = sameFile(unix.Stdout, unix.Stderr), func(s stream) outlet { return c.writer(s) }
	c.stderr = c.stdout
	if !c.merged {
		c.stderr = newSink(descriptor(unix.Stderr))
	}
	c.stdout.interrupted, c.stderr.interrupted = c.interrupted, c.interrupted
	return c
}

func (j *Job) newConsole() *console {
	c := newConsole(j.values.TagOutput)
	if j.above != nil {
		c.job = fmt.Sprint(j.above.number, ".")
	}
	return c
}

func (c *console) writer(s stream) *writer {
	w := &writer{sink: c.stdout}
	if s.FD == unix.Stderr {
		w.sink = c.stderr
	}
	if c.tagged && s.Rank >= 0 {
		w.tag = fmt.Appendf(nil, "[%s%d] ", c.job, s.Rank)
	}
	return w
}

// abandoned reports whether the reader of the output has gone.
func (c *console) abandoned() bool { return c.stdout.closed.Load() || c.stderr.closed.Load() }

// finish waits for the last of the ranks' output, and adds the launcher's own
// lines. It reports whether everything that had a reader was written.
func (c *console) finish(lines []string) bool {
	c.pumps.Wait()
	lost := cmp.Or(c.stdout.err, c.stderr.err)
	c.say(lines)
	if lost != nil {
		c.say([]string{"some of the ranks' output was lost: " + lost.Error()})
	}
	return lost == nil
}

func (c *console) say(lines []string) {
	own := &writer{sink: c.stderr, tag: []byte("tutti: ")}
	for _, line := range lines {
		own.write([]byte(line + "\n"))
	}
}

// descriptor writes without os.File, which dies of SIGPIPE on standard output, and
// fails if another program makes a shared terminal non-blocking.
type descriptor int

func (d descriptor) Write(p []byte) (done int, err error) {
	for done < len(p) {
		switch n, err := unix.Write(int(d), p[done:]); {
		case err == nil:
			done += n
		case errors.Is(err, unix.EAGAIN):
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(d), Events: unix.POLLOUT}}, -1) // the next write tells
		case !errors.Is(err, unix.EINTR):
			return done, err
		}
	}
	return done, nil
}
