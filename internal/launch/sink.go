package launch

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// patience is how long a line that has been shown in part keeps other writers waiting.
const patience = 2 * time.Second

// interruptWait is how long after the reader has gone the signal that ended it may come to the supervisor.
const interruptWait = 300 * time.Millisecond

// sink is an output that many ranks share without mixing their lines.
type sink struct {
	out         io.Writer
	closed      atomic.Bool     // its reader has gone, and the ranks are to get SIGPIPE
	interrupted <-chan struct{} // closed when the grace period begins

	mu     sync.Mutex
	turn   *sync.Cond
	owner  *writer   // who wrote the unfinished last line, if there is one
	until  time.Time // when others may cut that line short
	binary bool      // that line is not text, so no newline is added to it
	alarm  *time.Timer
	err    error // the first failure, other than a reader that has gone
}

func newSink(out io.Writer) *sink {
	s := &sink{out: out}
	s.turn = sync.NewCond(&s.mu)
	return s
}

// writer is one stream into a sink.
type writer struct {
	*sink
	tag []byte // starts each line
}

// write reports whether the output still has a reader. Other failures, such as a full disk, may pass, and are no reason
// to end a job. Nor is the reader's end in the grace period: Ctrl-C ends the tee of "mpirun ./app | tee log" as well.
func (w *writer) write(text []byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.owner != nil && w.owner != w && time.Now().Before(w.until) {
		w.turn.Wait()
	}
	if _, err := w.out.Write(w.dress(text)); errors.Is(err, unix.EPIPE) {
		w.closed.Store(w.closed.Load() || !within(interruptWait, w.interrupted))
	} else if w.err == nil {
		w.err = err
	}

	fresh := w.owner != w
	if text[len(text)-1] == '\n' {
		w.owner = nil
		w.turn.Broadcast()
	} else {
		w.owner, w.binary = w, w.binary && !fresh || bytes.IndexByte(text, 0) >= 0
		if fresh || len(text) >= maxHeld { // a long line gets more time, a row of dots does not
			w.holdFor(patience)
		}
	}
	return !w.closed.Load()
}

// dress adds tags, and the end of another writer's unfinished line.
func (w *writer) dress(text []byte) []byte {
	var out []byte
	if w.owner != nil && w.owner != w && !w.binary {
		out = append(out, '\n')
	} else if w.tag == nil {
		return text
	}
	begun := w.owner == w
	for line := range bytes.Lines(text) {
		if !begun {
			out = append(out, w.tag...)
		}
		out, begun = append(out, line...), false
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

func (s *sink) holdFor(d time.Duration) {
	if s.alarm != nil {
		s.alarm.Stop()
	}
	s.until = time.Now().Add(d)
	s.alarm = time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.turn.Broadcast()
	})
}
