package shm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/secure"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Directory is the launcher's key-value store. What is put before a barrier can be got after it.
type Directory interface {
	Put(key, value string) error
	Fence() error
	Get(key string) (string, error)
}

// versionTag starts the name of a node's socket, since ranks of one job can be different builds.
func versionTag() string { return "tutti-" + internal.VersionText() + "-" }

// OtherVersion returns the error for a job in which a rank has another version than the caller.
func OtherVersion(rank int) error {
	return fmt.Errorf("rank %d uses another version of Tutti; build all the job's programs with one", rank)
}

// Node describes the ranks that share a file.
type Node struct {
	Leader       int // the job rank of the node's first rank
	Index, Ranks int
	SettingsHash uint32 // a hash of the settings that they must agree on
	KeepSockets  bool   // keep the Unix sockets open, so that a rank's death can be noticed
}

func (n Node) key() string {
	if n.Leader == 0 {
		return "tutti-shm" // the same in every version
	}
	return "tutti-shm-" + strconv.Itoa(n.Leader)
}

// prefix returns the start of the socket's name, which encodes what the ranks must agree on.
func (n Node) prefix() string {
	return versionTag() + strconv.FormatUint(uint64(n.SettingsHash), 36) + "-"
}

// Share returns the node's files. If n says to keep the sockets, it also returns them, by the node
// index of the rank at their other end. Every rank of the job calls it, and it makes one fence.
func Share(d Directory, n Node) (files Files, sockets map[int]int, err error) {
	sockets = map[int]int{}
	keep := func(index, conn int) {
		if n.KeepSockets {
			sockets[index] = conn
		} else {
			unix.Close(conn)
		}
	}
	if n.Index == 0 {
		files, err = createAndServe(d, n, keep)
	} else {
		files, err = join(d, n, keep)
	}
	return files, sockets, err
}

func join(d Directory, n Node, keep func(index, conn int)) (Files, error) {
	if err := d.Fence(); err != nil {
		return nil, err
	}
	name, err := d.Get(n.key())
	if err != nil {
		return nil, fmt.Errorf("rank %d does not use this version of Tutti: %w", n.Leader, err)
	}
	if !strings.HasPrefix(name, n.prefix()) {
		return nil, refuse(name, n)
	}
	files, err := fetch(name, n, keep)
	if errors.Is(err, errDescriptors) || errors.Is(err, unix.EMFILE) {
		return nil, errDescriptors
	} else if err != nil {
		return nil, fmt.Errorf("get shared memory from rank %d, which the launcher puts on this node, so it must be in this network namespace: %w", n.Leader, err)
	}
	return files, nil
}

// refuse returns why this rank cannot join the node whose socket has the given name. Another
// launcher than Tutti's may leave the first rank waiting for this one, so it first connects and
// closes, which ends the job.
func refuse(name string, n Node) error {
	if n.KeepSockets {
		files, _ := fetch(name, n, func(_, conn int) { unix.Close(conn) }) // the error below is the cause
		files.Close()
	}
	if !strings.HasPrefix(name, versionTag()) {
		return OtherVersion(n.Leader)
	}
	return fmt.Errorf("rank %d %s", n.Leader, settings.HashMismatch)
}

func createAndServe(d Directory, n Node, keep func(index, conn int)) (Files, error) {
	files, err := Create(n.Ranks)
	if err != nil {
		return nil, err
	}
	if err := serve(d, n, files, keep); err != nil {
		files.Close()
		if errors.Is(err, unix.EMFILE) {
			return nil, errDescriptors
		}
		return nil, fmt.Errorf("share memory with the other ranks: %w", err)
	}
	return files, nil
}

func serve(d Directory, n Node, files Files, keep func(index, conn int)) error {
	others := n.Ranks - 1
	if others == 0 {
		return d.Fence()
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
	if err := d.Fence(); err != nil {
		return err
	}
	for others > 0 {
		var conn int
		if err := fault.RetryEINTR(func() (err error) { conn, _, err = unix.Accept4(listener, unix.SOCK_CLOEXEC); return }); err != nil {
			return err
		}
		if secure.CheckSameUser(conn) != nil {
			unix.Close(conn)
			continue
		}
		others--
		index, err := send(conn, n, files)
		keep(index, conn)
		if err != nil {
			return err
		}
	}
	return nil
}

// send passes the files to a rank. It waits for the rank's index only if the socket is kept, or if
// there are several files, since descriptors in flight count against ulimit -n.
func send(conn int, n Node, files Files) (index int, err error) {
	err = fault.RetryEINTR(func() error { return unix.Sendmsg(conn, []byte{0}, unix.UnixRights(files...), nil, unix.MSG_NOSIGNAL) })
	answer := make([]byte, 2)
	if err == nil && n.answers(files) {
		err = fault.RetryEINTR(func() (err error) { _, err = unix.Read(conn, answer); return })
	}
	return int(binary.LittleEndian.Uint16(answer)) % n.Ranks, err
}

func (n Node) answers(files Files) bool { return n.KeepSockets || len(files) > 1 }

func fetch(name string, n Node, keep func(index, conn int)) (Files, error) {
	conn, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer keep(0, conn)
	if err := fault.RetryEINTR(func() error { return unix.Connect(conn, &unix.SockaddrUnix{Name: "@" + name}) }); err != nil {
		return nil, err
	}
	if err := secure.CheckSameUser(conn); err != nil {
		return nil, err
	}
	files, err := receive(conn)
	if err == nil && n.answers(files) {
		err = unix.Send(conn, binary.LittleEndian.AppendUint16(nil, uint16(n.Index)), unix.MSG_NOSIGNAL)
	}
	if err != nil {
		files.Close()
		return nil, err
	}
	return files, nil
}

var errDescriptors = errors.New("the node's shared memory needs more open files than are left: raise ulimit -n, or ulimit -f so that it needs fewer")

func receive(conn int) (files Files, err error) {
	control, size, flags := make([]byte, unix.CmsgSpace(4*maxFiles)), 0, 0
	if err := fault.RetryEINTR(func() (err error) {
		_, size, flags, _, err = unix.Recvmsg(conn, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
		return
	}); err != nil {
		return nil, err
	}
	messages, _ := unix.ParseSocketControlMessage(control[:size]) // the kernel wrote them
	if len(messages) == 1 {
		files, _ = unix.ParseUnixRights(&messages[0])
	}
	switch {
	case flags&unix.MSG_CTRUNC != 0:
		return files, errDescriptors
	case len(files) == 0:
		return nil, errors.New("no descriptor came")
	}
	return files, nil
}
