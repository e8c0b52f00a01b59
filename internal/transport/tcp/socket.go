package tcp

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/multihome"
)

// The system calls of a handshake never block, and are made without telling Go's scheduler.
// Telling it wakes the runtime's monitor thread, which costs more than the calls where ranks outnumber CPUs.

// configure turns Nagle's algorithm off, and has the kernel send several keepalives within silence,
// unless that is 0. The keepalive count is set too high to be reached: the kernel would drop a peer
// that has only stopped reading.
func configure(fd int, silence time.Duration) error {
	set := func(option, value int) error { return setOption(fd, unix.IPPROTO_TCP, option, value) }
	seconds := func(d time.Duration) int { return int((min(d, time.Hour) + time.Second - 1) / time.Second) }
	err := set(unix.TCP_NODELAY, 1)
	if silence > 0 {
		err = cmp.Or(err, set(unix.TCP_KEEPIDLE, seconds(silence/3)), set(unix.TCP_KEEPINTVL, seconds(silence/6)), set(unix.TCP_KEEPCNT, 127),
			setOption(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1))
	}
	return os.NewSyscallError("setsockopt", err)
}

// startConnect returns a socket that is connecting to an address.
func startConnect(to netip.AddrPort) (int, error) {
	fd, _, err := multihome.Socket(to)
	if err != nil {
		return -1, err
	}
	delayAcknowledgements(fd)
	// Both families start with the family and the port, and the kernel takes the longer size for either.
	var name [unix.SizeofSockaddrInet6]byte
	family, addressAt := unix.AF_INET6, unsafe.Offsetof(unix.RawSockaddrInet6{}.Addr)
	if to.Addr().Is4() {
		family, addressAt = unix.AF_INET, unsafe.Offsetof(unix.RawSockaddrInet4{}.Addr)
	}
	binary.NativeEndian.PutUint16(name[:], uint16(family))
	binary.BigEndian.PutUint16(name[2:], to.Port())
	copy(name[addressAt:], to.Addr().AsSlice())
	if _, err := callWith(unix.SYS_CONNECT, fd, name[:], 0); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		closeSocket(fd)
		return -1, os.NewSyscallError("connect", err)
	}
	return fd, nil
}

// delayAcknowledgements lets each message of a handshake carry the acknowledgement of the one before, which halves the packets.
func delayAcknowledgements(fd int) {
	_ = setOption(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 0) // only speed depends on it
}

// send writes a message of a handshake. Those are so short that a socket's buffer always takes them whole.
func send(fd int, message []byte) (err error) {
	if len(message) > 0 {
		_, err = callWith(unix.SYS_SENDTO, fd, message, unix.MSG_NOSIGNAL)
	}
	return err
}

// callWith makes a system call that takes a descriptor, a buffer, its length and flags.
func callWith(call uintptr, fd int, buffer []byte, flags uintptr) (int, error) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), flags, 0, 0)
	return int(n), asError(errno)
}

func setOption(fd, level, option, value int) error {
	word := int32(value)
	_, _, errno := unix.RawSyscall6(unix.SYS_SETSOCKOPT, uintptr(fd), uintptr(level), uintptr(option), uintptr(unsafe.Pointer(&word)), 4, 0)
	return asError(errno)
}

// readyEvents fills in the events of an epoll set, without waiting.
func readyEvents(epoll int, events []unix.EpollEvent) []unix.EpollEvent {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
	if errno != 0 { // a call that does not wait is not interrupted
		return nil
	}
	return events[:n]
}

func closeSocket(fd int) { unix.RawSyscallNoError(unix.SYS_CLOSE, uintptr(fd), 0, 0) }

func asError(errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

// unanswered reports whether the other host has let several packets in a row go without an acknowledgement.
func unanswered(info *unix.TCPInfo) bool { return max(info.Probes, info.Retransmits) >= 2 }
