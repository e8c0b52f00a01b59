package shm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/settings"
)

// Directory is the launcher's key-value store. What is put before a barrier can be got after it.
type Directory interface {
	Put(key, value string) error
	Barrier() error
	Get(key string) (string, error)
}

// layout names that of the shared file and of the engine's records: change it
// with them, since ranks of one job can be different builds.
const layout = "tutti-2-"

// Node describes the ranks that share a file.
type Node struct {
	Leader       int // the first one's rank in the job
	Index, Ranks int
	Terms        uint32 // sums up their settings
	Lines        bool   // the sockets that it came through are to be kept
}

func (n Node) key() string {
	if n.Leader == 0 {
		return "tutti-shm" // the same in every version
	}
	return "tutti-shm-" + strconv.Itoa(n.Leader)
}

// prefix starts the socket's name, and is what the ranks must agree on.
func (n Node) prefix() string { return layout + strconv.FormatUint(uint64(n.Terms), 36) + "-" }

// Share returns the node's file, and any Lines by the index at their other end.
// Every rank of the job calls it, and it makes one barrier.
func Share(d Directory, n Node) (fd int, lines map[int]int, err error) {
	lines = map[int]int{}
	keep := func(index, conn int) {
		if n.Lines {
			lines[index] = conn
		} else {
			unix.Close(conn)
		}
	}
	if n.Index == 0 {
		fd, err = offer(d, n, keep)
	} else {
		fd, err = ask(d, n, keep)
	}
	return fd, lines, err
}

func ask(d Directory, n Node, keep func(index, conn int)) (int, error) {
	if err := d.Barrier(); err != nil {
		return -1, err
	}
	name, err := d.Get(n.key())
	switch {
	case err != nil:
		return -1, fmt.Errorf("rank %d does not use this version of Tutti: %w", n.Leader, err)
	case !strings.HasPrefix(name, layout):
		return -1, fmt.Errorf("rank %d uses another version of Tutti; build all the job's programs with one", n.Leader)
	case !strings.HasPrefix(name, n.prefix()):
		return -1, fmt.Errorf("rank %d %s", n.Leader, settings.OtherTerms)
	}
	fd, err := fetch(name, n, keep)
	if err != nil {
		return -1, fmt.Errorf("get shared memory from rank %d, which the launcher puts on this node, so it must be in this network namespace: %w", n.Leader, err)
	}
	return fd, nil
}

func offer(d Directory, n Node, keep func(index, conn int)) (int, error) {
	fd, err := Create(n.Ranks)
	if err != nil {
		return -1, err
	}
	if err := serve(d, n, fd, keep); err != nil {
		unix.Close(fd)
		return -1, fmt.Errorf("share memory with the other ranks: %w", err)
	}
	return fd, nil
}

func serve(d Directory, n Node, fd int, keep func(index, conn int)) error {
	others := n.Ranks - 1
	if others == 0 {
		return d.Barrier()
	}
	listener, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(listener)
	name := n.prefix() + strconv.FormatUint(rand.Uint64(), 36)
	if err := unix.Bind(listener, &unix.SockaddrUnix{Name: "@" + name}); err != nil {
		return err
	}
	if err := unix.Listen(listener, others+1); err != nil {
		return err
	}
	if err := d.Put(n.key(), name); err != nil {
		return err
	}
	if err := d.Barrier(); err != nil {
		return err
	}
	for others > 0 {
		var conn int
		if err := retry(func() (err error) { conn, _, err = unix.Accept4(listener, unix.SOCK_CLOEXEC); return }); err != nil {
			return err
		}
		if sameUser(conn) != nil {
			unix.Close(conn)
			continue
		}
		others--
		index := make([]byte, 2)
		err = retry(func() error { return unix.Sendmsg(conn, []byte{0}, unix.UnixRights(fd), nil, unix.MSG_NOSIGNAL) })
		if err == nil && n.Lines {
			err = retry(func() (err error) { _, err = unix.Read(conn, index); return })
		}
		if keep(int(binary.LittleEndian.Uint16(index))%n.Ranks, conn); err != nil {
			return err
		}
	}
	return nil
}

func fetch(name string, n Node, keep func(index, conn int)) (int, error) {
	conn, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer keep(0, conn)
	if err := retry(func() error { return unix.Connect(conn, &unix.SockaddrUnix{Name: "@" + name}) }); err != nil {
		return -1, err
	}
	if err := sameUser(conn); err != nil {
		return -1, err
	}
	if n.Lines {
		if err := unix.Send(conn, binary.LittleEndian.AppendUint16(nil, uint16(n.Index)), unix.MSG_NOSIGNAL); err != nil {
			return -1, err
		}
	}
	control, size := make([]byte, unix.CmsgSpace(4)), 0
	if err := retry(func() (err error) {
		_, size, _, _, err = unix.Recvmsg(conn, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
		return
	}); err != nil {
		return -1, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return -1, errors.New("no descriptor came")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return -1, err
	}
	return fds[0], nil
}

// sameUser guards the socket, which has no file permissions.
func sameUser(conn int) error {
	peer, err := unix.GetsockoptUcred(conn, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err == nil && int(peer.Uid) != unix.Geteuid() {
		return fmt.Errorf("it runs as user %d, and this rank as %d", peer.Uid, unix.Geteuid())
	}
	return err
}

// retry repeats a call that one of the program's own signals has interrupted.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
