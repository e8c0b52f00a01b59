package launch

import (
	"io"
	"sync/atomic"
	"time"
)

// beats is how many heartbeats fit in the limit on silence.
const beats = 10

// link is one end of the channel between an agent and the process that started it.
// Nothing that it does waits for the job, so a slow reader of the output is not silence.
type link struct {
	outbox *mailbox
	quiet  atomic.Int32 // heartbeats sent since the other end was last heard
	held   atomic.Bool
	warned chan struct{} // receives once a hold has been written
}

func newLink() *link { return &link{outbox: newMailbox(), warned: make(chan struct{}, 1)} }

// transmit writes what is put in the outbox. The reading side reports a broken channel.
func (l *link) transmit(w io.Writer, done <-chan struct{}) {
	for write := frameWriter(w); ; {
		select {
		case <-done:
			return
		case <-l.outbox.filled:
		}
		letters := l.outbox.take()
		if write(letters) != nil {
			return
		}
		for _, sent := range letters {
			if h, ok := sent.Body.(hold); ok && h.On {
				select {
				case l.warned <- struct{}{}:
				default:
				}
			}
		}
	}
}

// receive delivers letters until the channel ends.
func (l *link) receive(r io.Reader, deliver func(host int, body any)) error {
	for read := frameReader(noted{r, l}); ; {
		next, err := read()
		if err != nil {
			return err
		}
		switch body := next.Body.(type) {
		case beat:
		case hold:
			l.held.Store(body.On)
		default:
			deliver(next.Host, body)
		}
	}
}

// noted counts any byte as a sign of life, however long its frame takes.
type noted struct {
	io.Reader
	link *link
}

func (n noted) Read(p []byte) (int, error) {
	defer n.link.quiet.Store(0)
	return n.Reader.Read(p)
}

// watch sends heartbeats, and closes the channel that it returns when the other end has
// been silent for the limit. It counts beats, not time, in case this end was stopped itself.
func (l *link) watch(limit time.Duration, done <-chan struct{}) <-chan struct{} {
	silent := make(chan struct{})
	if limit == 0 {
		return silent
	}
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(limit / beats):
			}
			if l.held.Load() {
				l.quiet.Store(0)
			} else if l.outbox.put(nobody, beat{}); l.quiet.Add(1) >= beats {
				close(silent)
				return
			}
		}
	}()
	return silent
}
