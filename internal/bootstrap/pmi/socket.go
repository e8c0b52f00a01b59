package pmi

import (
	"cmp"
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// send writes some lines to a socket, with any descriptors.
func send(socket int, lines []byte, fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	for len(lines) > 0 {
		n, err := unix.SendmsgN(socket, lines, rights, nil, unix.MSG_NOSIGNAL)
		if err == nil {
			lines, rights = lines[n:], nil
		} else if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	return nil
}

// incoming is what has been read from a socket.
type incoming struct {
	decoder
	Sender int // the ID of the process that last wrote to the socket, if that has SO_PASSCRED
	passed int // the descriptor that came last, or 0 once it has been taken
}

// read reads some bytes, and keeps their sender and any descriptor that comes with them. It returns io.EOF at the end.
func (in *incoming) read(socket int, buf []byte) (size int, err error) {
	control, used := make([]byte, unix.CmsgSpace(unix.SizeofUcred)+unix.CmsgSpace(4)), 0
	err = fault.RetryEINTR(func() (err error) {
		size, used, _, _, err = unix.Recvmsg(socket, buf, control, unix.MSG_CMSG_CLOEXEC)
		return err
	})
	if err != nil || size == 0 {
		return 0, cmp.Or(err, io.EOF)
	}
	messages, _ := unix.ParseSocketControlMessage(control[:used]) // the kernel wrote them
	for _, m := range messages {
		if sender, err := unix.ParseUnixCredentials(&m); err == nil {
			in.Sender = int(sender.Pid)
		}
		fds, _ := unix.ParseUnixRights(&m)
		for _, fd := range fds {
			if in.passed != 0 {
				unix.Close(in.passed)
			}
			in.passed = fd
		}
	}
	return size, nil
}

// TakePassed returns the descriptor that came last, which the caller then owns. It fails if the process had no room for one.
func (in *incoming) TakePassed() (fd int, ok bool) {
	fd, in.passed = in.passed, 0
	return fd, fd != 0
}

// Line sends and receives messages on a socket. It waits in Go's poller, so it holds no thread.
type Line struct {
	incoming
	Garbled error // why Receive has returned nil, unless the socket had ended

	file *os.File
	raw  syscall.RawConn
}

// NewLine returns a Line that owns the socket.
func NewLine(fd int) *Line {
	_ = unix.SetNonblock(fd, true) // fails only for a bad descriptor
	l := &Line{file: os.NewFile(uintptr(fd), "line")}
	l.raw, _ = l.file.SyscallConn() // likewise
	return l
}

// Send sends a message, with any descriptors. It never blocks, since the other end reads each message before it can
// cause another. If that end has gone, Receive says so.
func (l *Line) Send(m Message, fds ...int) {
	_ = l.raw.Control(func(fd uintptr) { _ = send(int(fd), m.Bytes(), fds...) })
}

// Receive returns the next message, or nil if the socket has ended or failed, or the message is garbled.
func (l *Line) Receive() Message {
	m, err := l.receive(MaxLine, func(buf []byte) (size int, err error) {
		closed := l.raw.Read(func(fd uintptr) bool {
			size, err = l.read(int(fd), buf)
			return !errors.Is(err, unix.EAGAIN)
		})
		if closed != nil || err != nil {
			return 0, io.EOF
		}
		return size, nil
	})
	if !errors.Is(err, io.EOF) {
		l.Garbled = err
	}
	return m
}

// EndInput makes Receive return nil after the messages that have been sent already.
func (l *Line) EndInput() {
	_ = l.raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RD) })
}

// Close closes the socket.
func (l *Line) Close() { l.file.Close() }
