package stdio

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/message"
)

// Forwarder sends the output of a host's ranks to the supervisor. Each stream has one unacknowledged piece
// at a time. That holds its writer back as a pipe would, and keeps the links free for other messages.
type Forwarder struct {
	Pipes
	send       func(event any)
	acks       sync.Map // a chan bool for each message.Stream
	discarding chan struct{}
}

// NewForwarder returns a forwarder that calls send with each message.Output.
func NewForwarder(merged bool, send func(event any)) *Forwarder {
	f := &Forwarder{send: send, discarding: make(chan struct{})}
	f.Merged = merged
	f.open = func(s message.Stream) destination {
		out := &forwardedStream{f, s, make(chan bool, 1)}
		f.acks.Store(s, out.acked)
		return out
	}
	return f
}

// Ack lets a stream send its next piece.
func (f *Forwarder) Ack(ack message.OutputAck) {
	if acked, ok := f.acks.Load(ack.Stream); ok {
		acked.(chan bool) <- ack.Open
	}
}

// Discard drops all further output. Ranks that have lost their supervisor can then act on their last signal without blocking.
func (f *Forwarder) Discard() { close(f.discarding) }

type forwardedStream struct {
	*Forwarder
	stream message.Stream
	acked  chan bool
}

func (s *forwardedStream) write(text []byte) bool {
	select {
	case <-s.discarding:
		return true
	default:
		s.send(message.Output{Stream: s.stream, Data: slices.Clone(text)})
	}
	select {
	case <-s.discarding:
		return true
	case open := <-s.acked:
		return open
	}
}

func (s *forwardedStream) close() {
	s.acks.Delete(s.stream)
	s.send(message.Output{Stream: s.stream})
}

// The rank that reads mpirun's standard input inherits it on mpirun's host. On another host, the
// supervisor calls ReadInput and the agent WriteInput, with one unacknowledged piece at a time.

const (
	maxInput = 256 << 10
	// foregroundPoll is how often a job in the background checks whether the terminal has become its own.
	foregroundPoll = 250 * time.Millisecond
)

// ReadInput waits for the next piece of this process's standard input.
func ReadInput() message.Input {
	for buf := make([]byte, maxInput); ; {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, -1); err != nil {
			continue // a signal came
		}
		// Reading a terminal from the background would stop the job.
		if group, err := unix.IoctlGetUint32(unix.Stdin, unix.TIOCGPGRP); err == nil && int(group) != unix.Getpgrp() {
			time.Sleep(foregroundPoll)
			continue
		}
		n, err := unix.Read(unix.Stdin, buf)
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return message.Input{Data: buf[:max(n, 0)]}
		}
	}
}

// WriteInput writes a piece to the rank's pipe and acknowledges it, unless the rank has closed its end. An empty piece closes the pipe.
func WriteInput(pipe *os.File, in message.Input, send func(event any)) {
	if len(in.Data) == 0 {
		pipe.Close()
	} else if _, err := pipe.Write(in.Data); err == nil {
		send(message.InputAck{})
	}
}
