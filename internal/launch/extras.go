package launch

import (
	"cmp"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/profile/source"
)

// answerExtra takes a request that is not PMI-1's, and reports whether this was one. It keeps no other rank waiting.
func (n *node) answerExtra(c *child, request pmi.Message) bool {
	switch request.Get("cmd") {
	case "where":
		n.reply(c.rank, pmi.AnswerWhere(request, func(addr uintptr) string {
			return fault.Printable(n.sources.Find(source.MapOf(c.sender), addr).String())
		}))
	case "interrupted":
		n.reply(c.rank, pmi.AnswerInterrupted(n.interrupted.Load()))
	case "notes":
		n.keepWatch(c.passed, request)
		c.passed = nil
	default:
		return false
	}
	return true
}

// read is Read on the rank's socket, but notes the sender, and keeps a descriptor that comes with the bytes.
func (c *child) read(buf []byte) (size int, err error) {
	socket, err := c.socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	control, used := make([]byte, unix.CmsgSpace(unix.SizeofUcred)+unix.CmsgSpace(4)), 0
	closed := socket.Read(func(fd uintptr) bool {
		size, used, _, _, err = unix.Recvmsg(int(fd), buf, control, unix.MSG_CMSG_CLOEXEC)
		return err != unix.EAGAIN //nolint:errorlint // a bare errno
	})
	if err = cmp.Or(closed, err); err != nil || size == 0 {
		return 0, cmp.Or(err, io.EOF)
	}
	messages, _ := unix.ParseSocketControlMessage(control[:used]) // the kernel wrote them
	for _, m := range messages {
		if sender, err := unix.ParseUnixCredentials(&m); err == nil {
			c.sender = int(sender.Pid)
		}
		fds, _ := unix.ParseUnixRights(&m)
		for _, fd := range fds {
			c.passed.Close()
			c.passed = os.NewFile(uintptr(fd), "shared memory")
		}
	}
	return size, nil
}
