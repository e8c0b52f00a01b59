package launch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// promptDelay is how long an unfinished line waits for its end before it is shown.
	promptDelay = 50 * time.Millisecond
	// C's stdio writes to a pipe in blocks, cut anywhere. Such a cut is no prompt,
	// and the rest of the line may be long in coming.
	stdioBlock = 4096
	blockDelay = 30 * time.Second
	// maxHeld is the most of one line that is kept back.
	maxHeld = 64 << 10
)

// console carries the ranks' output to the launcher's own.
type console struct {
	stdout, stderr *sink // the same if they lead to one place
	tagged         bool
	pumps          sync.WaitGroup
}

func newConsole(tagged bool) *console {
	c := &console{stdout: newSink(descriptor(unix.Stdout)), tagged: tagged}
	if c.stderr = c.stdout; !sameFile(unix.Stdout, unix.Stderr) {
		c.stderr = newSink(descriptor(unix.Stderr))
	}
	return c
}

// attach returns the descriptors for a rank's output, and a function that closes them.
func (c *console) attach(rank int) (stdout, stderr int, release func(), err error) {
	if stdout, err = c.pipe(rank, c.stdout); err != nil {
		return 0, 0, nil, err
	}
	if c.stderr == c.stdout { // one pipe keeps the order between the two
		return stdout, stdout, func() { unix.Close(stdout) }, nil
	}
	if stderr, err = c.pipe(rank, c.stderr); err != nil {
		unix.Close(stdout)
		return 0, 0, nil, err
	}
	return stdout, stderr, func() { unix.Close(stdout); unix.Close(stderr) }, nil
}

func (c *console) pipe(rank int, to *sink) (int, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	w := &writer{sink: to}
	if c.tagged {
		w.tag = fmt.Appendf(nil, "[%d] ", rank)
	}
	from := polled(ends[0])
	c.pumps.Go(func() {
		pump(from, w)
		from.Close() // if nobody reads any more, the rank now gets SIGPIPE, as in any pipeline
	})
	return ends[1], nil
}

type source interface {
	Read([]byte) (int, error)
	SetReadDeadline(time.Time) error
}

// pump copies whole lines, and the start of a line if its end does not follow soon.
func pump(from source, to *writer) {
	defer to.close()
	var held []byte
	var due time.Time
	for buf := make([]byte, stdioBlock); ; {
		n, err := from.Read(buf)
		wasHeld := len(held)
		held = append(held, buf[:n]...)
		ready := len(held)
		if end := bytes.LastIndexByte(buf[:n], '\n'); end >= 0 {
			ready = wasHeld + end + 1
		} else if err == nil && ready < maxHeld {
			ready = 0
		}
		if ready > 0 && !to.write(held[:ready]) || err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		held = held[:copy(held, held[ready:])]

		soon := time.Now().Add(promptDelay)
		switch {
		case len(held) == 0:
			due = time.Time{}
		case n%stdioBlock == 0:
			due = soon.Add(blockDelay)
		case ready > 0 || wasHeld == 0 || due.After(soon): // else a steady drip of dots would never show
			due = soon
		}
		_ = from.SetReadDeadline(due) // a pipe always takes one
		if n == len(buf) && n < maxHeld {
			buf = make([]byte, 2*n)
		}
	}
}

// abandoned reports whether the reader of the output has gone.
func (c *console) abandoned() bool { return c.stdout.closed.Load() || c.stderr.closed.Load() }

// finish waits for the last of the ranks' output, and adds the launcher's own
// lines. It reports whether everything that had a reader was written.
func (c *console) finish(lines []string) bool {
	c.pumps.Wait()
	lost := cmp.Or(c.stdout.err, c.stderr.err)
	own := &writer{sink: c.stderr, tag: []byte("tutti: ")}
	for _, line := range lines {
		own.write([]byte(line + "\n"))
	}
	if lost != nil {
		own.write(fmt.Appendf(nil, "some of the ranks' output was lost: %v\n", lost))
	}
	return lost == nil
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
