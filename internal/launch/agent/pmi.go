package agent

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/profile/source"
)

// servePMI handles a rank's requests on one socket, until that ends.
func (a *Agent) servePMI(r *rank, c *conn) {
	defer close(c.served)
	err := c.each(func(request pmi.Message) { a.handleRequest(r, c, request) })
	if err != nil {
		a.send(message.Failed{Rank: r.number, Error: message.ErrorOf(err)})
	}
}

// handleRequest answers Tutti's extensions of PMI-1 here, so that they keep no other rank waiting. It
// passes what concerns the whole job to the supervisor, and the rest to the PMI server.
func (a *Agent) handleRequest(r *rank, c *conn, request pmi.Message) {
	switch cmd := request.Get("cmd"); {
	case cmd == "where":
		a.reply(r.number, pmi.AnswerWhere(request, func(addr uintptr) string {
			return fault.Printable(a.sources.Find(source.MapOf(c.sender), addr).String())
		}))
	case cmd == "interrupted":
		a.reply(r.number, pmi.AnswerInterrupted(a.interrupted.Load()))
	case cmd == "wait_records":
		var shared *os.File
		fd, ok := c.takePassed()
		if ok {
			shared = os.NewFile(uintptr(fd), "shared memory")
		}
		a.sampler.Attach(shared, request.Number("offset"), request.Number("ranks"))
	case cmd == "spawning":
		a.reply(r.number, a.adoptSpawn(c))
	case cmd == "get_universe_size" || request.AboutNames():
		a.send(message.Request{From: message.Requester{Rank: r.number}, Message: request})
	case cmd == "abort":
		a.sampleCounters(r)
		a.send(message.Aborted{Rank: r.number, Code: request.Get("exitcode")})
	case cmd == "init":
		program, _ := procfs.Find(c.sender)
		r.initializer.Store(&program)
		a.mu.Lock()
		r.current = c
		a.mu.Unlock()
		fallthrough
	case cmd == "finalize":
		a.sampleCounters(r)
		fallthrough
	default:
		a.serverMu.Lock()
		defer a.serverMu.Unlock()
		if err := a.server.Handle(r.number, request); err != nil {
			a.send(message.PMIViolation{Rank: r.number, How: err.Error()})
		}
	}
}

// sampleCounters lets the recorder read a profiled rank's process, which may be about to end.
func (a *Agent) sampleCounters(r *rank) {
	if a.recorder != nil {
		a.recorder.Sample(r.index)
	}
}

// reply sends a rank the reply to its last request.
func (a *Agent) reply(rank int, m pmi.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ranks[rank].current.write(m)
}

// conn is the agent's end of a socket that carries PMI messages, from a rank or from the launcher of a spawned job.
type conn struct {
	file    *os.File
	fd      int
	decoder pmi.Decoder
	sender  int           // the ID of the process that last wrote to the socket
	passed  int           // the descriptor that it last sent, or 0 once a request has taken that
	served  chan struct{} // closed when all of a rank's requests have been handled
}

func newConn(fd int) *conn {
	return &conn{file: proc.Pollable(fd), fd: fd, served: make(chan struct{})}
}

// each handles the requests until the socket ends, or one is garbled.
func (c *conn) each(handle func(request pmi.Message)) error {
	for {
		request, err := c.decoder.Receive(c.read)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		handle(request)
	}
}

// read reads some bytes, and keeps their sender and any descriptor that comes with them. It returns io.EOF at the end, or on any failure.
func (c *conn) read(buf []byte) (size int, err error) {
	socket, err := c.file.SyscallConn()
	if err != nil {
		return 0, io.EOF
	}
	control, used := make([]byte, unix.CmsgSpace(unix.SizeofUcred)+unix.CmsgSpace(4)), 0
	closed := socket.Read(func(fd uintptr) bool {
		size, used, _, _, err = unix.Recvmsg(int(fd), buf, control, unix.MSG_CMSG_CLOEXEC)
		return err != unix.EAGAIN //nolint:errorlint // a bare errno
	})
	if closed != nil || err != nil {
		return 0, io.EOF
	}
	messages, _ := unix.ParseSocketControlMessage(control[:used]) // the kernel wrote them
	for _, m := range messages {
		if sender, err := unix.ParseUnixCredentials(&m); err == nil && size > 0 {
			c.sender = int(sender.Pid)
		}
		fds, _ := unix.ParseUnixRights(&m)
		for _, fd := range fds {
			if c.passed != 0 {
				unix.Close(c.passed)
			}
			c.passed = fd
		}
	}
	if size == 0 {
		return 0, io.EOF
	}
	return size, nil
}

// takePassed returns the descriptor that came last, which the caller then owns. It fails if the agent had no room for one.
func (c *conn) takePassed() (fd int, ok bool) {
	fd, c.passed = c.passed, 0
	return fd, fd != 0
}

// write never blocks. A peer that asks one thing at a time always has room for the reply, and one that has died needs none.
func (c *conn) write(m pmi.Message) { _ = unix.Send(c.fd, m.Bytes(), unix.MSG_NOSIGNAL) }
