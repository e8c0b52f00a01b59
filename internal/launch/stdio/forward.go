package stdio

import (
	"slices"
	"sync"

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
