package launch

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/pmi"
)

// A node's events. Those of one rank come in order, and "exited" is its last.
type (
	asked struct {
		rank    int
		request pmi.Message
	}
	failed struct { // it could not be started, or does not speak PMI
		rank int
		err  error
	}
	exited struct {
		rank   int
		status unix.WaitStatus
	}
	emptied struct{} // no process is left, and nothing follows
)

// node runs the ranks of one machine. It waits for every child of the process.
type node struct {
	events  chan any
	console *console
	files   []uintptr // a rank's descriptors, the PMI socket last
	null    *os.File

	forking sync.Mutex // held while a process exists that the maps do not know
	closed  bool       // no more ranks are to start

	mu     sync.Mutex
	byPID  map[int]*child
	byRank map[int]*child
}

type child struct {
	rank, pid int
	socket    *os.File
	fd        int           // the socket's
	heard     chan struct{} // closed when all that it sent has become events
}

func startNode(ranks []process, c *console) (*node, error) {
	if err := adoptOrphans(); err != nil {
		return nil, err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	n := &node{
		events: make(chan any, len(ranks)), console: c, files: childFiles(0), null: null,
		byPID: map[int]*child{}, byRank: map[int]*child{},
	}
	born := make(chan struct{}, len(ranks))
	go func() {
		defer close(born)
		for _, p := range ranks {
			if err := n.start(p); err != nil {
				n.events <- failed{p.rank, err}
				break
			}
			born <- struct{}{}
		}
		// The ranks stay in the user's process group. Leaving it lets this process outlive a SIGKILL to the group.
		_, _ = unix.Setsid()
	}()
	go n.reap(born)
	return n, nil
}

func (n *node) start(p process) error {
	n.forking.Lock()
	defer n.forking.Unlock()
	if n.closed {
		return nil
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return &startError{p.argv[0], err}
	}
	defer unix.Close(pair[1])
	c := &child{rank: p.rank, socket: polled(pair[0]), fd: pair[0], heard: make(chan struct{})}
	stdout, stderr, release, err := n.console.attach(p.rank)
	if err != nil {
		return &startError{p.argv[0], err}
	}
	defer release()

	files, last := n.files, len(n.files)-1
	files[0], files[1], files[2], files[last] = n.null.Fd(), uintptr(stdout), uintptr(stderr), uintptr(pair[1])
	if p.rank == 0 {
		files[0] = 0 // the real thing: nothing is read that the rank does not read itself
	}
	c.pid, err = forkOn(p.bound, p.path, p.argv, &syscall.ProcAttr{
		Dir:   p.dir,
		Env:   slices.Concat(p.env, p.ownEnv, []string{pmi.FDVariable + "=" + strconv.Itoa(last)}),
		Files: files,
		Sys:   &syscall.SysProcAttr{Pdeathsig: unix.SIGKILL},
	})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOEXEC) { // the file itself was found
		err = fmt.Errorf("%w: check its #! line, or the machine it was built for", err)
	}
	if err != nil {
		return &startError{p.argv[0], err}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.byPID[c.pid], n.byRank[c.rank] = c, c
	go n.hear(c)
	return nil
}

// forkOn starts a process that is bound to cpus from its first instruction.
func forkOn(cpus []int, path string, argv []string, attr *syscall.ProcAttr) (int, error) {
	if cpus != nil {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		allowed, err := machine.Allowed()
		if err == nil {
			err = machine.Confine(cpus)
		}
		if err != nil {
			return 0, fmt.Errorf("binding to CPUs %s: %w", machine.List(cpus), err)
		}
		defer func() { _ = machine.Confine(allowed) }() // it was in force a moment ago
	}
	return syscall.ForkExec(path, argv, attr)
}

// polled returns a file whose reads wait in Go's poller rather than hold a thread.
func polled(fd int) *os.File {
	_ = unix.SetNonblock(fd, true) // fails only for a bad descriptor
	return os.NewFile(uintptr(fd), "rank")
}

func (n *node) hear(c *child) {
	defer close(c.heard)
	var requests pmi.Decoder
	for buf := make([]byte, pmi.MaxLine); ; {
		request, err := requests.Next()
		if err != nil {
			n.events <- failed{c.rank, err}
			return
		}
		if request != nil {
			n.events <- asked{c.rank, request}
		} else if size, err := c.socket.Read(buf); err == nil {
			requests.Feed(buf[:size])
		} else {
			return
		}
	}
}

// reap waits for children, adopted ones too, until none is left and none is to come.
func (n *node) reap(born <-chan struct{}) {
	for range born {
		for {
			pid, status, err := wait(-1)
			if err != nil {
				break
			}
			if c := n.forget(pid); c != nil {
				// An abort that it wrote before it died comes first. Its children may
				// hold the socket open, so make the end of the stream from this side.
				_ = unix.Shutdown(c.fd, unix.SHUT_RD)
				<-c.heard
				n.events <- exited{c.rank, status}
			}
		}
	}
	n.events <- emptied{}
}

// forget returns the rank that had a process number, if any did.
func (n *node) forget(pid int) *child {
	n.forking.Lock()
	defer n.forking.Unlock()
	n.mu.Lock()
	defer n.mu.Unlock()
	c := n.byPID[pid]
	delete(n.byPID, pid)
	return c
}

// reply never blocks. A rank that asks one thing at a time always has room for
// the answer, and one that has died needs none.
func (n *node) reply(rank int, m pmi.Message) {
	n.mu.Lock()
	fd := n.byRank[rank].fd
	n.mu.Unlock()
	_ = unix.Send(fd, m.Bytes(), unix.MSG_NOSIGNAL)
}

// signalRanks signals the processes that the node started itself.
func (n *node) signalRanks(sig syscall.Signal) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for pid := range n.byPID {
		_ = unix.Kill(pid, sig) // it may just have exited
	}
}

// stop starts no more ranks, and signals the ranks and all that they have
// started. It spares one rank and its children, unless spare is -1.
func (n *node) stop(sig syscall.Signal, spare int) {
	n.forking.Lock()
	defer n.forking.Unlock()
	n.closed = true
	except := 0
	if c := n.byRank[spare]; c != nil {
		except = c.pid
	}
	pids := descendants(except)
	for pid := range n.byPID {
		if pid != except && !slices.Contains(pids, pid) {
			pids = append(pids, pid)
		}
	}
	for _, pid := range pids {
		_ = unix.Kill(pid, sig) // it may just have exited
	}
}
