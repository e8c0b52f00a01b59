package netconn

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

const (
	inboxSize = 128 << 10
	// shortRead is how much is read into the inbox when a long Data packet may be next, so that most of that can go straight to its buffer.
	shortRead    = 4 << 10
	eventsAtOnce = 32
)

// PollSockets returns how many connections can be read, for Readable, and whether anything happened.
func (s *Set) PollSockets() (readable int, moved bool) {
	if s.sockets == 0 {
		return 0, false
	}
	var events [eventsAtOnce]unix.EpollEvent
	n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(s.epoll), uintptr(unsafe.Pointer(&events)), eventsAtOnce, 0, 0, 0)
	if errno == unix.EINTR {
		return 0, true
	} else if errno != 0 {
		sys.Die("tutti: cannot poll the network: the program has closed Tutti's descriptor\n")
	}
	for i := range min(int(n), eventsAtOnce) {
		c := s.Conns.At(int(events[i].Fd))
		if events[i].Events&unix.EPOLLOUT != 0 && c.State == OnSocket {
			c.full = false
			if c.Drained() && c.payloadLeft == 0 {
				c.watchForRoom(false)
			}
		}
		if events[i].Events&^unix.EPOLLOUT != 0 {
			s.readable[readable] = raw.RefTo(c)
			readable++
		}
	}
	return readable, n > 0
}

// Readable returns one of the connections that PollSockets has found.
func (s *Set) Readable(i int) *Conn { return s.readable[i].Ptr() }

// ReadSocket reads once, for Next. If dst is not 0, the bytes of PendingData go there. expectData says that a CTS has been sent.
func (c *Conn) ReadSocket(dst uintptr, expectData bool) {
	if c.State != OnSocket {
		return
	}
	inbox := c.set.Ptr().inbox
	parts := [2]iovec{1: {inbox, inboxSize}}
	if dst != 0 {
		parts = [2]iovec{{dst, c.dataLeft}, {inbox, shortRead}}
	} else if expectData && c.dataLeft == 0 && c.partial.len() == 0 {
		parts[1].size = shortRead
	}
	n, errno := transfer(unix.SYS_RECVFROM, unix.SYS_RECVMSG, c.fd, &parts, 0)
	switch {
	case errno == unix.EAGAIN || errno == unix.EINTR:
	case errno != 0:
		if errno == unix.EFAULT {
			c.touch(parts[0], true)
		}
		c.Close(Fault(errno))
	case n == 0:
		c.Close(EndOfStream)
	default:
		c.inPlace = min(n, parts[0].size)
		c.Feed(inbox, n-c.inPlace)
	}
}

func (c *Conn) writeSocket(parts *[2]iovec) int {
	if c.full {
		return 0
	}
	all, flags := parts[0].size+parts[1].size, uintptr(0)
	if c.moreFollows {
		flags = unix.MSG_MORE // or each piece would end in a short segment
	}
	n, errno := transfer(unix.SYS_SENDTO, unix.SYS_SENDMSG, c.fd, parts, flags)
	switch errno {
	case 0, unix.EAGAIN, unix.EINTR:
	case unix.EPIPE, unix.ECONNRESET:
		c.holdsData = c.set.Ptr().FaultTolerant
		return all // the peer's last packets may be unread, so leave it to a read to find the end
	case unix.EFAULT:
		c.touch(parts[0], false)
		c.touch(parts[1], false)
		fallthrough
	default:
		c.Close(Fault(errno))
		return all
	}
	c.full = n < all
	if c.full {
		c.watchForRoom(true)
	}
	return n
}

// transfer makes the plain system call for one part, and the vectored call for two.
func transfer(plain, vectored uintptr, fd int32, parts *[2]iovec, flags uintptr) (int, syscall.Errno) {
	flags |= unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
	var n uintptr
	var errno syscall.Errno
	switch {
	case parts[1].size == 0:
		n, _, errno = syscall.RawSyscall6(plain, uintptr(fd), parts[0].addr, uintptr(parts[0].size), flags, 0, 0)
	case parts[0].size == 0:
		n, _, errno = syscall.RawSyscall6(plain, uintptr(fd), parts[1].addr, uintptr(parts[1].size), flags, 0, 0)
	default:
		n, errno = transferBoth(vectored, fd, parts, flags)
	}
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

// transferBoth holds a stack address as a number, so its stack must not move.
//
//go:nosplit
//go:norace
//go:nocheckptr
func transferBoth(call uintptr, fd int32, parts *[2]iovec, flags uintptr) (uintptr, syscall.Errno) {
	const iov, iovLen, words = 2, 3, 7 // of the kernel's msghdr
	message := [words]uintptr{iov: uintptr(unsafe.Pointer(parts)), iovLen: 2}
	n, _, errno := syscall.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&message)), flags, 0, 0, 0)
	return n, errno
}

// UseSocket connects through a non-blocking stream socket, which the caller closes once the connection has.
func (c *Conn) UseSocket(fd int) {
	c.State, c.fd = OnSocket, int32(fd)
	c.countSocket(1)
	if errno := c.epollControl(unix.EPOLL_CTL_ADD); errno != 0 {
		c.Close(Fault(errno))
	}
}

func (c *Conn) dropSocket() {
	_ = c.epollControl(unix.EPOLL_CTL_DEL) // it fails only if the socket is out of the set already
	c.countSocket(-1)
}

func (c *Conn) countSocket(change int) {
	s := c.set.Ptr()
	s.sockets += change
	if c.Dynamic {
		s.DynamicPeers += change
	}
}

func (c *Conn) watchForRoom(watch bool) {
	if c.watched != watch {
		c.watched = watch
		if errno := c.epollControl(unix.EPOLL_CTL_MOD); errno != 0 {
			c.Close(Fault(errno))
		}
	}
}

func (c *Conn) epollControl(op uintptr) syscall.Errno {
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: c.index}
	if c.watched {
		event.Events |= unix.EPOLLOUT
	}
	_, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_CTL, uintptr(c.set.Ptr().epoll), op, uintptr(c.fd), uintptr(unsafe.Pointer(&event)), 0, 0)
	return errno
}

// Descriptors returns what a sleep must watch for the network to wake it. Either may be -1.
func (s *Set) Descriptors() (epoll, fabric int) { return s.epoll, s.fabricFD }

// Woke is called after a sleep on Descriptors.
func (s *Set) Woke() { s.fabricArmed = false }
