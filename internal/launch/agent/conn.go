package agent

import (
	"errors"
	"io"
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
