package core

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// The program may reuse the attached buffer after MPI_Finalize, even if a session's send was in it.
func TestFinalizeVacatesTheAttachedBuffer(t *testing.T) {
	sent, reused := noise(1<<20, 1), make(chan struct{})
	openDefault(t, 2).run(t, func(world *Comm) error {
		p, buffer := world.p, heap[byte](len(sent))
		c := p.newComm(1<<40, p.worldGroup())
		c.JoinSession(p.NewSession())
		var err error
		if c.Rank == 0 {
			err = p.Attach(engine.ProcessBuffer, raw.Addr(&buffer[0]), len(buffer))
			err = errors.Join(err, c.Do(transfer(Buffered, sent, 1, 0), new(Status)))
		}
		if err = errors.Join(err, (&Session{p: p, World: world}).Finalize(0)); err != nil {
			return err
		}
		if c.Rank == 0 {
			clear(buffer)
			close(reused)
			return c.Session.Finalize(0)
		}
		select {
		case <-reused:
		case <-time.After(100 * time.Millisecond): // the sender is waiting for the receive
		}
		if _, err = do(c, transfer(Receive, buffer, 0, 0)); err == nil && !bytes.Equal(buffer, sent) {
			err = errors.New("wrong bytes")
		}
		return err
	})
}
