package stdio

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

const (
	// partialLineHold is how long a line that has been shown in part keeps other writers waiting.
	partialLineHold = 2 * time.Second
	// interruptWait is how long a signal that has killed the output's reader may take to reach the supervisor too.
	interruptWait = 300 * time.Millisecond
)

// sink is an output that many ranks share without mixing their lines.
type sink struct {
	out         io.Writer
	closed      atomic.Bool     // its reader has gone, and the ranks are to get SIGPIPE
	interrupted <-chan struct{} // closed when the grace period begins

	mu       sync.Mutex
	released *sync.Cond // signalled when the partial line ends, or its hold does
	owner    *writer    // who wrote the partial last line, if there is one
	until    time.Time  // when others may cut that line short
	binary   bool       // that line is not text, so no newline is added to it
	timer    *time.Timer
	err      error // the first failure, other than a reader that has gone
}

func newSink(out io.Writer, interrupted <-chan struct{}) *sink {
	s := &sink{out: out, interrupted: interrupted}
	s.released = sync.NewCond(&s.mu)
	return s
}

// writer is one stream into a sink.
type writer struct {
	*sink
	tag func() []byte // gives the start of each line, unless it is nil
}

// write reports whether the output still has a reader. Other failures, such as a full disk, may pass, and are no reason
// to end a job. Nor is losing the reader in the grace period: Ctrl-C ends the tee of "mpirun ./app | tee log" as well.
func (w *writer) write(text []byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.owner != nil && w.owner != w && time.Now().Before(w.until) {
		w.released.Wait()
	}
	_, err := w.out.Write(w.format(text))
	if errors.Is(err, unix.EPIPE) {
		w.closed.Store(w.closed.Load() || !proc.Within(interruptWait, w.interrupted))
	} else if w.err == nil {
		w.err = err
	}

	if text[len(text)-1] == '\n' {
		w.owner = nil
		w.released.Broadcast()
	} else {
		continued := w.owner == w
		w.owner = w
		w.binary = w.binary && continued || bytes.IndexByte(text, 0) >= 0
		if !continued || len(text) >= maxBuffered { // a long line gets more time, but a row of dots does not
			w.holdFor(partialLineHold)
		}
	}
	return !w.closed.Load()
}

// format adds the tags, and a newline to end another writer's partial line.
func (w *writer) format(text []byte) []byte {
	var out, tag []byte
	if w.tag != nil {
		tag = w.tag()
	}
	if w.owner != nil && w.owner != w && !w.binary {
		out = append(out, '\n')
	} else if w.tag == nil {
		return text
	}
	continued := w.owner == w
	for line := range bytes.Lines(text) {
		if !continued {
			out = append(out, tag...)
		}
		out = append(out, line...)
		continued = false
	}
	return out
}

// close stops others from waiting for a line that will never be finished.
func (w *writer) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.owner == w {
		w.holdFor(0)
	}
}

// holdFor sets how much longer the partial line keeps other writers waiting.
func (s *sink) holdFor(d time.Duration) {
	if s.timer != nil {
		s.timer.Stop()
	}
	s.until = time.Now().Add(d)
	s.timer = time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.released.Broadcast()
	})
}
