package engine

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	inboxSize = 128 << 10
	// glance is how much is read from a wire whose next frame may be a long chunk.
	glance       = 4 << 10
	eventsAtOnce = 32
	// Fields of the kernel's msghdr, in words:
	messageParts, messagePartCount, messageWords = 2, 3, 7
)

func (e *Engine) pollSockets() bool {
	var events [eventsAtOnce]unix.EpollEvent
	n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(e.net.epoll), uintptr(unsafe.Pointer(&events)), eventsAtOnce, 0, 0, 0)
	if errno == unix.EINTR {
		return true
	} else if errno != 0 {
		die("tutti: cannot poll the network: the program has closed Tutti's descriptor\n")
	}
	for i := range min(int(n), eventsAtOnce) {
		l := e.peers.at(int(events[i].Fd))
		w := l.wire.Ptr()
		if events[i].Events&unix.EPOLLOUT != 0 && w.state == onSocket {
			w.full = false
			if l.idle() {
				e.watchForRoom(w, false)
			}
		}
		if events[i].Events&^unix.EPOLLOUT != 0 && w.state == onSocket {
			e.readSocket(l)
		}
	}
	return n > 0
}

// readSocket reads once: the rest of a chunk straight into its buffer, and all else into the inbox.
func (e *Engine) readSocket(l *link) {
	w := l.wire.Ptr()
	parts := [2]segment{1: {e.net.inbox, inboxSize}}
	if r := w.sink.Ptr(); r != nil && r.data.layout == 0 {
		parts[0], parts[1].size = segment{r.data.addr + uintptr(r.moved), w.sinking}, glance
	} else if r == nil && w.awaited > 0 && w.stash.len() == 0 {
		parts[1].size = glance
	}
	n, errno := transfer(unix.SYS_RECVFROM, unix.SYS_RECVMSG, w.fd, &parts)
	switch {
	case errno == unix.EAGAIN || errno == unix.EINTR:
	case errno != 0:
		e.lose(w, uintptr(errno))
	case n == 0:
		e.lose(w, closed)
	default:
		if direct := min(n, parts[0].size); direct > 0 {
			e.sunk(w, direct)
			n -= direct
		}
		e.absorb(l, e.net.inbox, n)
	}
}

func (e *Engine) writeSocket(w *wire, parts *[2]segment) int {
	if w.full {
		return 0
	}
	all := parts[0].size + parts[1].size
	n, errno := transfer(unix.SYS_SENDTO, unix.SYS_SENDMSG, w.fd, parts)
	switch errno {
	case 0, unix.EAGAIN, unix.EINTR:
	case unix.EPIPE, unix.ECONNRESET:
		return all // the peer's last words may be unread, so leave it to a read to find the end
	default:
		e.lose(w, uintptr(errno))
		return all
	}
	w.full = n < all
	if w.full {
		e.watchForRoom(w, true)
	}
	return n
}

// transfer makes the plain call for one part, and the vectored call for two.
func transfer(plain, vectored uintptr, fd int32, parts *[2]segment) (int, syscall.Errno) {
	const flags = unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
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
func transferBoth(call uintptr, fd int32, parts *[2]segment, flags uintptr) (uintptr, syscall.Errno) {
	message := [messageWords]uintptr{messageParts: uintptr(unsafe.Pointer(parts)), messagePartCount: 2}
	n, _, errno := syscall.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&message)), flags, 0, 0, 0)
	return n, errno
}

func (e *Engine) watchForRoom(w *wire, watch bool) {
	if w.watched != watch {
		w.watched = watch
		if errno := e.watchSocket(w, unix.EPOLL_CTL_MOD); errno != 0 {
			e.lose(w, uintptr(errno))
		}
	}
}

func (e *Engine) watchSocket(w *wire, op uintptr) syscall.Errno {
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: w.peer}
	if w.watched {
		event.Events |= unix.EPOLLOUT
	}
	_, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_CTL, uintptr(e.net.epoll), op, uintptr(w.fd), uintptr(unsafe.Pointer(&event)), 0, 0)
	return errno
}

func (e *Engine) dropSocket(w *wire) {
	_ = e.watchSocket(w, unix.EPOLL_CTL_DEL) // it fails only if the socket is out of the set already
	e.net.sockets--
}
