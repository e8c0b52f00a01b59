package launch

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Each stream has one piece under way at a time. That holds its writer back as a
// pipe would, and keeps the links free for everything else.

const (
	inputPiece = 256 << 10
	// foregroundPoll is how often a job in the background looks whether typed input has become its own.
	foregroundPoll = 250 * time.Millisecond
)

// forwarder sends the output of a host's ranks to mpirun.
type forwarder struct {
	tell     func(event any)
	confirms sync.Map // a chan bool for each stream
	gone     chan struct{}
}

func newForwarder(tell func(event any)) *forwarder {
	return &forwarder{tell: tell, gone: make(chan struct{})}
}

func (f *forwarder) open(s stream) outlet {
	o := &forwarded{f, s, make(chan bool, 1)}
	f.confirms.Store(s, o.confirmed)
	return o
}

func (f *forwarder) confirm(w written) {
	if confirmed, ok := f.confirms.Load(w.Stream); ok {
		confirmed.(chan bool) <- w.Open
	}
}

// discard drops all further output, so that ranks can still act on their last signal.
func (f *forwarder) discard() { close(f.gone) }

type forwarded struct {
	*forwarder
	stream    stream
	confirmed chan bool
}

func (o *forwarded) write(text []byte) bool {
	select {
	case <-o.gone:
		return true
	default:
		o.tell(output{o.stream, slices.Clone(text)})
	}
	select {
	case <-o.gone:
		return true
	case open := <-o.confirmed:
		return open
	}
}

func (o *forwarded) close() {
	o.confirms.Delete(o.stream)
	o.tell(output{Stream: o.stream})
}

// feeder fills the standard input of a rank 0 that is not on mpirun's host.
type feeder struct {
	pipe *os.File
	tell func(event any)
}

func newFeeder(tell func(event any)) (stdin *os.File, f *feeder, err error) {
	stdin, pipe, err := os.Pipe()
	return stdin, &feeder{pipe, tell}, err
}

func (f *feeder) feed(data []byte) {
	go func() {
		if len(data) == 0 {
			f.pipe.Close()
		} else if _, err := f.pipe.Write(data); err == nil { // else the rank wants no more
			f.tell(consumed{})
		}
	}()
}

// readInput returns the next of mpirun's standard input, or nothing at its end.
func readInput() []byte {
	for buf := make([]byte, inputPiece); ; {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, -1); err != nil {
			continue // a signal came
		}
		// Reading a terminal from the background would stop the job.
		if group, err := unix.IoctlGetUint32(unix.Stdin, unix.TIOCGPGRP); err == nil && int(group) != unix.Getpgrp() {
			time.Sleep(foregroundPoll)
		} else if n, err := unix.Read(unix.Stdin, buf); !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return buf[:max(n, 0)]
		}
	}
}
