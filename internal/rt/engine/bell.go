package engine

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A futex cannot wait for sockets too. So in a job with a network the doorbell is a
// datagram socket, which needs no descriptor to be handed from each rank to each other.

// bellName is the address that the kernel gives such a socket: a family, a zero and five digits.
type bellName [8]byte

func (n *node) ringBell(name *bellName) {
	if n.bell >= 0 && knock(uintptr(n.bell), name) != unix.EAGAIN {
		return
	}
	// Either that bell has rung often enough, or ours has too much in the post, or we have none. A new socket has nothing.
	fd, _, errno := syscall.RawSyscall6(unix.SYS_SOCKET, unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0, 0, 0, 0)
	if errno != 0 {
		die("tutti: cannot wake another rank: out of open files (see ulimit -n)\n")
	}
	_ = knock(fd, name)
	_, _, _ = syscall.RawSyscall6(unix.SYS_CLOSE, fd, 0, 0, 0, 0, 0)
}

func knock(fd uintptr, name *bellName) syscall.Errno {
	_, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, fd, 0, 0, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, uintptr(unsafe.Pointer(name)), unsafe.Sizeof(*name))
	return errno
}

// sleepOnBell sleeps until the bell rings or the network stirs, or for limit
// nanoseconds if that is positive. It needs no lock. Only a sleeper empties the
// bell: if a poll did, it could take the sound from under one.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (e *Engine) sleepOnBell(limit int64) {
	fds := [...]unix.PollFd{
		{Fd: int32(e.node.bell), Events: unix.POLLIN},
		{Fd: int32(e.net.epoll), Events: unix.POLLIN},
		{Fd: int32(e.net.fabricFD), Events: unix.POLLIN},
	}
	span, timeout := syscall.Timespec{Sec: limit / 1e9, Nsec: limit % 1e9}, uintptr(0)
	if limit > 0 {
		timeout = uintptr(unsafe.Pointer(&span))
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&fds)), uintptr(len(fds)), timeout, 0, 0, 0)
	if fds[0].Revents != 0 { // any second ring ends the next sleep at once, which does no harm
		_, _, _ = syscall.RawSyscall6(unix.SYS_RECVFROM, uintptr(e.node.bell), 0, 0, unix.MSG_DONTWAIT, 0, 0)
	}
}
