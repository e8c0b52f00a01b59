package pmi

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/secure"
)

// A wrapper may close the descriptors that a rank inherits, as Python's subprocess.run does, and their numbers may then
// be reused. Such a rank connects to an abstract Unix socket of its agent instead, and is given new ones.

// AgentVariable holds a Contact.
const AgentVariable = "TUTTI_INTERNAL_AGENT"

// Contact is what a rank needs to notice that its descriptors were closed, and to reach its agent.
type Contact struct {
	Address, Secret  string
	Rank, Size       int
	Socket, Counters Inherited // the PMI socket, and the file of counters, which is zero unless the job is profiled
}

// Inherited is the number of an inherited descriptor, and the identity of the file that it should refer to.
type Inherited struct {
	FD            int
	Device, Inode uint64
}

// Identify describes the caller's descriptor own, which a child will inherit under the number fd.
func Identify(fd, own int) Inherited {
	var file unix.Stat_t
	_ = unix.Fstat(own, &file) // a closed descriptor gets an identity that matches no file
	return Inherited{fd, file.Dev, file.Ino}
}

func (i Inherited) intact() bool { return i.FD == 0 || Identify(i.FD, i.FD) == i }

const contactFormat = "%s %s %d %d %d %d %d %d %d %d"

// String returns the value of AgentVariable.
func (c Contact) String() string {
	s, l := c.Socket, c.Counters
	return fmt.Sprintf(contactFormat, c.Address, c.Secret, c.Rank, c.Size, s.FD, s.Device, s.Inode, l.FD, l.Device, l.Inode)
}

// contactIn reads the Contact from the environment. It finds none if another launcher has since set PMI's variables.
func contactIn(getenv func(string) string) (c Contact, found bool) {
	s, l := &c.Socket, &c.Counters
	_, err := fmt.Sscanf(getenv(AgentVariable), contactFormat, &c.Address, &c.Secret, &c.Rank, &c.Size, &s.FD, &s.Device, &s.Inode, &l.FD, &l.Device, &l.Inode)
	is := func(name string, n int) bool { return getenv(name) == strconv.Itoa(n) }
	return c, err == nil && is(FDVariable, s.FD) && is(RankVariable, c.Rank) && is(SizeVariable, c.Size)
}

// Reattach replaces the descriptors from Tutti's launcher, if they have been closed. It returns a getenv that names the new ones.
func Reattach(getenv func(string) string) (func(string) string, error) {
	c, found := contactIn(getenv)
	if !found || c.Socket.intact() && c.Counters.intact() {
		return getenv, nil
	}
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	client := &Client{fd: socket}
	reply, err := c.attach(client)
	countersFD, profiled := client.replies.TakePassed()
	changed := map[string]string{FDVariable: strconv.Itoa(socket)}
	switch {
	case err != nil:
		unix.Close(socket)
		return nil, fault.New(fault.Other, "a wrapper has closed the launcher's descriptor (PMI_FD=%d), and it cannot be replaced: %v", c.Socket.FD, err)
	case reply.Get("child") != "": // this process is a rank's child, with an environment that was copied before MPI_Init
		unix.Close(socket)
		for _, name := range slices.Concat(Variables, slices.Concat(launcherVariables[0][:], launcherVariables[1][:])) {
			changed[name] = ""
		}
	case profiled:
		_, place, _ := strings.Cut(getenv(counters.Variable), ":")
		changed[counters.Variable] = strconv.Itoa(countersFD) + ":" + place
	default:
		changed[counters.Variable] = "" // rather than a number that may lead to one of the program's files
	}
	return func(name string) string {
		if value, ok := changed[name]; ok {
			return value
		}
		return getenv(name)
	}, nil
}

// attach connects the client's socket to the agent, and returns the agent's reply.
func (c Contact) attach(client *Client) (Message, error) {
	if err := fault.RetryEINTR(func() error { return unix.Connect(client.fd, &unix.SockaddrUnix{Name: c.Address}) }); err != nil {
		return nil, fmt.Errorf("the job's agent has gone, or is in another network namespace: %w", err)
	}
	if secure.CheckSameUser(client.fd) != nil {
		return nil, errors.New("the job's agent runs as another user")
	}
	reply, err := client.Ask(Message{"cmd", "attach", "rank", strconv.Itoa(c.Rank), "secret", c.Secret})
	if !reply.OK() {
		return nil, cmp.Or(err, errors.New(reply.Text("why")))
	}
	return reply, nil
}
