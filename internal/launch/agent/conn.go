package agent

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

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
		request, err := c.next()
		if request == nil {
			return err
		}
		handle(request)
	}
}

// next returns one request, or nil at the socket's end.
func (c *conn) next() (pmi.Message, error) {
	var buf [pmi.MaxLine]byte
	for {
		request, err := c.decoder.Next()
		if request != nil || err != nil {
			return request, err
		}
		size := c.read(buf[:])
		if size == 0 {
			return nil, nil
		}
		c.decoder.Feed(buf[:size])
	}
}

// read reads some bytes, and keeps their sender and any descriptor that comes with them. It returns 0 at the end, or on any failure.
func (c *conn) read(buf []byte) (size int) {
	socket, err := c.file.SyscallConn()
	if err != nil {
		return 0
	}
	control, used := make([]byte, unix.CmsgSpace(unix.SizeofUcred)+unix.CmsgSpace(4)), 0
	closed := socket.Read(func(fd uintptr) bool {
		size, used, _, _, err = unix.Recvmsg(int(fd), buf, control, unix.MSG_CMSG_CLOEXEC)
		return err != unix.EAGAIN //nolint:errorlint // a bare errno
	})
	if closed != nil || err != nil {
		return 0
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
	return size
}

// takePassed returns the descriptor that came last, which the caller then owns. It fails if the agent had no room for one.
func (c *conn) takePassed() (fd int, ok bool) {
	fd, c.passed = c.passed, 0
	return fd, fd != 0
}

// write never blocks. A peer that asks one thing at a time always has room for the reply, and one that has died needs none.
func (c *conn) write(m pmi.Message) { _ = unix.Send(c.fd, m.Bytes(), unix.MSG_NOSIGNAL) }
