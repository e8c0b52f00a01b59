package launch

import (
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/procfs"
)

// The agent's side of pmi.Reattach. A caller must be of the same user, and know a secret that is only in the ranks' environment.

// listen opens the node's socket for ranks whose wrappers have closed PMI_FD.
func (n *node) listen() error {
	var random [32]byte
	if _, err := unix.Getrandom(random[:], 0); err != nil {
		return os.NewSyscallError("getrandom", err)
	}
	n.contact.Address, n.contact.Secret = "@tutti-agent-"+hex.EncodeToString(random[:16]), hex.EncodeToString(random[16:])
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = errors.Join(unix.Bind(fd, &unix.SockaddrUnix{Name: n.contact.Address}), unix.Listen(fd, unix.SOMAXCONN),
			unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PASSCRED, 1)) // the connections inherit it
	}
	if err != nil {
		return fmt.Errorf("cannot open the agent's socket: %w", err)
	}
	go n.accept(polled(fd))
	return nil
}

func (n *node) accept(listener *os.File) {
	defer listener.Close()
	raw, _ := listener.SyscallConn() // it is open
	_ = raw.Read(func(fd uintptr) (done bool) {
		for {
			socket, _, err := unix.Accept4(int(fd), unix.SOCK_CLOEXEC)
			switch {
			case errors.Is(err, unix.EAGAIN):
				return false
			case errors.Is(err, unix.ECONNABORTED), errors.Is(err, unix.EINTR):
			case err != nil: // closing the listener makes the callers fail rather than wait
				return true
			case pmi.SameUser(socket):
				go n.hearCaller(&child{socket: polled(socket), fd: socket, heard: make(chan struct{})})
			default:
				unix.Close(socket)
			}
		}
	})
}

// hearCaller serves a connection to that socket, as one more of its rank's if it is admitted.
func (n *node) hearCaller(c *child) {
	defer c.socket.Close()
	request, err := c.next()
	if request == nil || err != nil {
		return
	}
	reply := n.admit(c, request)
	var rights []byte
	if c.owner != nil && c.owner.ledger > 0 {
		rights = unix.UnixRights(c.owner.ledger)
	}
	_ = unix.Sendmsg(c.fd, reply.Bytes(), rights, nil, unix.MSG_NOSIGNAL) // there is room, or nobody is there
	if c.owner == nil {
		return
	}
	n.hear(c)
	n.mu.Lock()
	defer n.mu.Unlock()
	if c.owner.current == c {
		c.owner.current = c.owner
	}
}

// admit returns the reply to a caller's first request, and sets its owner if it is to act as that rank.
func (n *node) admit(c *child, request pmi.Message) pmi.Message {
	n.forking.Lock() // the rank may be known only in a moment
	owner := n.byRank[request.Number("rank")]
	n.forking.Unlock()
	if owner == nil || subtle.ConstantTimeCompare([]byte(request.Get("secret")), []byte(n.contact.Secret)) != 1 {
		return pmi.Refused("the job's agent does not know this rank")
	}
	caller, _ := procfs.Find(c.sender)
	program, running := owner.program()
	switch {
	case running && slices.ContainsFunc(caller.Ancestors(), func(p procfs.Process) bool { return p.PID == program.PID }):
		return pmi.Done("child", "1")
	case n.stage(owner.rank) == pmi.Joined:
		return pmi.Refused(fmt.Sprintf("another MPI program is rank %d, and has not called MPI_Finalize", owner.rank))
	case n.hasExited(owner.rank):
		return pmi.Refused(fmt.Sprintf("rank %d has exited", owner.rank))
	}
	c.rank, c.owner = owner.rank, owner
	return pmi.Done()
}

// contactFor returns the variable that lets a rank reattach, given its PMI socket and the number that this has in the rank.
func (n *node) contactFor(c *child, p process, number, socket int) string {
	contact := n.contact
	contact.Rank, contact.Socket = p.rank, pmi.Identify(number, socket)
	for number, fd := range p.ownFiles { // its ledger's, if it has one
		contact.Ledger, c.ledger = pmi.Identify(number, fd), fd
	}
	return pmi.AgentVariable + "=" + contact.String()
}
