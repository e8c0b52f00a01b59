package launch

import (
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/procfs"
)

// child is the agent's end of a socket: the one that a rank inherits, one that it has connected since, or a spawned job's.
type child struct {
	rank, pid int
	socket    *os.File
	fd        int           // the socket's
	heard     chan struct{} // closed when all that it sent has become events
	passed    *os.File      // the descriptor that it last sent, until a request takes it
	sender    int           // the process that last wrote to the socket
	requests  pmi.Decoder
	owner     *child // the rank's inherited socket, which may be this one

	// Only in that:
	current *child                         // where the last init came from, and so where replies go; under the node's mu
	ledger  int                            // the agent's descriptor for the rank's, or 0
	joined  atomic.Pointer[procfs.Process] // the last that called MPI_Init, which may be behind wrappers
}

// program returns the rank's MPI program, if one is running.
func (c *child) program() (p procfs.Process, alive bool) {
	if joined := c.joined.Load(); joined != nil && joined.Alive() {
		return procfs.Find(joined.PID)
	}
	return p, false
}

// polled returns a file whose reads wait in Go's poller rather than hold a thread.
func polled(fd int) *os.File {
	_ = unix.SetNonblock(fd, true) // fails only for a bad descriptor
	return os.NewFile(uintptr(fd), "rank")
}

func (n *node) hear(c *child) {
	defer close(c.heard)
	if err := c.each(func(request pmi.Message) {
		if request.Get("cmd") == "init" {
			program, _ := procfs.Find(c.sender)
			c.owner.joined.Store(&program)
			n.mu.Lock()
			c.owner.current = c
			n.mu.Unlock()
		}
		if !n.answerExtra(c, request) && !n.answerDynamic(c, request) {
			n.answer(c.rank, request)
		}
	}); err != nil {
		n.tell(failed{c.rank, problemOf(err)})
	}
}

// each takes the requests until the socket ends, or one is garbled.
func (c *child) each(take func(request pmi.Message)) error {
	for {
		request, err := c.next()
		if request == nil {
			return err
		}
		take(request)
	}
}

// next returns one request, or nil at the socket's end.
func (c *child) next() (pmi.Message, error) {
	var buf [pmi.MaxLine]byte
	for {
		if request, err := c.requests.Next(); request != nil || err != nil {
			return request, err
		}
		size, _ := c.read(buf[:]) // any failure is the end
		if size == 0 {
			return nil, nil
		}
		c.requests.Feed(buf[:size])
	}
}

// reply never blocks. A rank that asks one thing at a time always has room for
// the answer, and one that has died needs none.
func (n *node) reply(rank int, m pmi.Message) {
	n.mu.Lock()
	defer n.mu.Unlock()
	_ = unix.Send(n.byRank[rank].current.fd, m.Bytes(), unix.MSG_NOSIGNAL)
}
