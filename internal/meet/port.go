package meet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A caller waits until an accept invites it, and then confirms. So one that has
// given up meanwhile uses up no accept.

// Port is what MPI_Open_port makes.
type Port struct {
	Name string

	ctx     context.Context
	close   context.CancelCauseFunc
	callers chan waiter
}

type waiter struct {
	call
	confirmed chan error
}

var errClosed = errors.New("the port has been closed")

// OpenPort returns a port for callers on this host, and if far is set on others.
func (s Site) OpenPort(far bool) (*Port, error) {
	p := &Port{callers: make(chan waiter)}
	p.ctx, p.close = context.WithCancelCause(context.Background())
	address, err := s.listen(p.ctx, far, p.queue, func(why error) {
		p.close(fmt.Errorf("the port can take no more callers (see ulimit -n): %w", why))
	})
	if err != nil {
		p.Close()
		return nil, err
	}
	p.Name = address.String()
	return p, nil
}

// Close refuses those who wait, and all later callers.
func (p *Port) Close() { p.close(errClosed) }

func (p *Port) queue(c call) {
	w := waiter{c, make(chan error, 1)}
	go func() {
		_, err := io.ReadFull(c, make([]byte, 1))
		w.confirmed <- err
	}()
	select {
	case p.callers <- w:
		return
	case <-w.confirmed: // uninvited, so it has gone
	case <-p.ctx.Done():
	}
	c.hangUp()
}

// Accept returns the next caller. It waits at most for limit, unless that is 0.
func (p *Port) Accept(limit time.Duration) (io.ReadWriteCloser, error) {
	var late <-chan time.Time
	if limit > 0 {
		late = time.After(limit)
	}
	for {
		select {
		case w := <-p.callers:
			if _, err := w.Write([]byte{0}); err == nil && <-w.confirmed == nil {
				return w.call, nil
			}
			w.hangUp()
		case <-p.ctx.Done():
			return nil, context.Cause(p.ctx)
		case <-late:
			return nil, fmt.Errorf("nobody has called MPI_Comm_connect within %v", limit)
		}
	}
}

// Connect calls a port, and returns once it accepts. It waits at most for limit, unless that is 0.
func (s Site) Connect(name string, limit time.Duration) (io.ReadWriteCloser, error) {
	address, err := ParseAddress(name)
	if err != nil {
		return nil, err
	}
	c, err := s.dial(address, after(limit), func(c call) error {
		word := make([]byte, 1)
		if _, err := io.ReadFull(c, word); err != nil {
			return err
		}
		_ = c.SetDeadline(time.Time{}) // if it is closed, the write says so
		_, err := c.Write(word)
		return err
	})
	switch {
	case err == nil:
		return c, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, fmt.Errorf("the port has not accepted within %v (the timeout hint, or the connect_timeout setting)", limit)
	case errors.Is(err, unix.ECONNREFUSED) && address.host == s.Host, dropped(err):
		return nil, errors.New("the port has been closed, its process has gone, or the name is wrong")
	}
	return nil, fmt.Errorf("cannot reach the port: %w", err)
}
