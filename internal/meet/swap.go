package meet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal"
)

// mark starts what Swap sends.
func mark() []byte { return binary.LittleEndian.AppendUint32(nil, uint32(internal.Version())) }

// Swap sends some bytes and returns those that the other end sends. It reads nothing beyond them.
func Swap(conn io.ReadWriter, out []byte) ([]byte, error) {
	sent := make(chan error, 1)
	go func() { // both may have more to say than the sockets hold
		_, err := conn.Write(append(binary.LittleEndian.AppendUint32(mark(), uint32(len(out))), out...))
		sent <- err
	}()
	var head [8]byte
	var in bytes.Buffer
	_, err := io.ReadFull(conn, head[:])
	if err == nil && !bytes.HasPrefix(head[:], mark()) {
		return nil, errors.New("the other side is not this version of Tutti, or has sent something else first")
	}
	if err == nil {
		_, err = io.CopyN(&in, conn, int64(binary.LittleEndian.Uint32(head[4:])))
	}
	if err == nil {
		err = <-sent
	}
	if err != nil {
		return nil, fmt.Errorf("lost the other side: %w", err)
	}
	return in.Bytes(), nil
}

// Socket is a program's own stream socket, which may or may not block, and is left as it is.
type Socket int

// Check returns an error if it is not a connected one.
func (s Socket) Check() error {
	kind, err := unix.GetsockoptInt(int(s), unix.SOL_SOCKET, unix.SO_TYPE)
	if err == nil && kind != unix.SOCK_STREAM {
		return errors.New("it is not a stream socket")
	} else if err == nil {
		_, err = unix.Getpeername(int(s))
	}
	return err
}

func (s Socket) Read(p []byte) (int, error) {
	n, err := s.when(unix.POLLIN, func() (int, error) { return unix.Read(int(s), p) })
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (s Socket) Write(p []byte) (done int, err error) {
	for n := 0; done < len(p) && err == nil; done += n {
		n, err = s.when(unix.POLLOUT, func() (int, error) { return unix.SendmsgN(int(s), p[done:], nil, nil, unix.MSG_NOSIGNAL) })
	}
	return done, err
}

// when repeats a call until the socket is ready for it.
func (s Socket) when(event int16, call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return max(n, 0), err
		}
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(s), Events: event}}, -1) // the next call tells
	}
}

// Close leaves the socket to the program.
func (Socket) Close() error { return nil }
