package launch

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/profile/record"
	"github.com/tutti-mpi/tutti/internal/profile/source"
)

// node runs the ranks of one machine. It waits for every child of the process.
type node struct {
	tell  func(event any)
	pipes *pipes
	home  bool      // the ranks share mpirun's terminal
	stdin *os.File  // rank 0's, if not this process's own
	files []uintptr // a rank's descriptors, the PMI socket last
	null  *os.File

	ledgers *record.Node // or nil
	indexes map[int]int  // of those, by rank

	ties    ties
	contact pmi.Contact // what the ranks have in common of it

	forking            sync.Mutex    // held while a process exists that the maps do not know
	stopped            atomic.Bool   // no more ranks are to start
	empty              chan struct{} // closed when no process is left
	killing, finishing sync.Once

	delivery        delivery
	grace           time.Duration
	interrupted     atomic.Bool // the grace period has begun
	stoppedWrappers sync.Map    // its keys are the numbers of those that are stopped for that time
	session         int         // the ranks'
	sparing         atomic.Bool // detached processes no longer count

	serving sync.Mutex
	server  *pmi.Server
	sources source.Finder
	lookout lookout

	mu     sync.Mutex
	byPID  map[int]*child
	byRank map[int]*child
}

func newNode(tell func(event any), p *pipes, home bool, grace time.Duration) (*node, error) {
	if err := adoptOrphans(); err != nil {
		return nil, err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	n := &node{
		tell: tell, pipes: p, home: home, files: childFiles(0), null: null, grace: grace,
		empty: make(chan struct{}), byPID: map[int]*child{}, byRank: map[int]*child{},
	}
	n.session, _ = unix.Getsid(0) // it cannot fail for the caller
	if err := n.listen(); err != nil {
		return nil, err
	}
	n.watchSignals()
	return n, nil
}

// run starts the ranks, and returns at once.
func (n *node) run(share pmi.Share, ranks []process) {
	n.server = pmi.NewServer(share, n.reply, n.tell)
	n.lookout.ranks, n.contact.Size = share.Ranks, share.Size
	born := make(chan struct{}, len(ranks))
	go func() {
		defer close(born)
		for _, p := range ranks {
			if err := n.start(p); err != nil {
				n.tell(failed{p.rank, problemOf(err)})
				break
			}
			born <- struct{}{}
		}
		// The ranks stay in the user's process group. Leaving it lets this process outlive a SIGKILL to the group.
		_, _ = unix.Setsid()
	}()
	go n.reap(born)
}

func (n *node) start(p process) error {
	n.forking.Lock()
	defer n.forking.Unlock()
	if n.stopped.Load() {
		return nil
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return &startError{p.argv[0], err}
	}
	defer unix.Close(pair[1])
	_ = unix.SetsockoptInt(pair[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1) // any Unix socket takes it
	c := &child{rank: p.rank, socket: polled(pair[0]), fd: pair[0], heard: make(chan struct{})}
	c.owner, c.current = c, c
	stdout, stderr, release, err := n.pipes.attach(p.rank)
	if err != nil {
		return &startError{p.argv[0], err}
	}
	defer release()

	files, last := n.files, len(n.files)-1
	files[0], files[1], files[2], files[last] = n.null.Fd(), uintptr(stdout), uintptr(stderr), uintptr(pair[1])
	for number, fd := range p.ownFiles {
		files[number] = uintptr(fd)
	}
	if p.rank == 0 && n.stdin != nil {
		defer n.stdin.Close()
		files[0] = n.stdin.Fd()
	} else if p.rank == 0 {
		files[0] = 0 // the real thing: nothing is read that the rank does not read itself
	}
	c.pid, err = machine.ForkOn(p.bound, p.path, p.argv, &syscall.ProcAttr{
		Dir:   p.dir,
		Env:   slices.Concat(p.env, p.ownEnv, []string{pmi.FDVariable + "=" + strconv.Itoa(last), n.contactFor(c, p, last, pair[1])}),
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

func (n *node) answer(rank int, request pmi.Message) {
	if cmd := request.Get("cmd"); n.ledgers != nil && (cmd == "init" || cmd == "abort" || cmd == "finalize") {
		n.ledgers.Look(n.indexes[rank])
	}
	n.serving.Lock()
	defer n.serving.Unlock()
	if request.Get("cmd") == "abort" {
		n.tell(aborted{rank, request.Get("exitcode")})
	} else if err := n.server.Handle(rank, request); err != nil {
		n.tell(misspoke{rank, err.Error()})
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
				n.reportExit(c, status)
			}
		}
	}
	n.finish()
}

func (n *node) reportExit(c *child, status unix.WaitStatus) {
	if !n.stopped.Load() && (status != 0 || n.stage(c.rank) == pmi.Joined) {
		// If a signal to the whole job is the cause, the supervisor must hear of that first.
		if status.Signaled() && slices.Contains(endingSignals, status.Signal()) {
			n.delivery.late.Do(func() { time.Sleep(deliveryWait) })
		}
		n.delivery.sync()
	}
	if _, running := c.program(); !running || !n.interrupted.Load() { // else only a wrapper has gone, and PMI must go on
		// An abort that it wrote before it died comes first. Its children may
		// hold the socket open, so make the end of the stream from this side.
		n.mu.Lock()
		current := c.current
		_, _ = unix.Shutdown(c.fd, unix.SHUT_RD), unix.Shutdown(current.fd, unix.SHUT_RD)
		n.mu.Unlock()
		<-c.heard
		<-current.heard
		if n.ledgers != nil {
			n.ledgers.Gone(n.indexes[c.rank])
		}
	}
	n.tell(exited{c.rank, status, n.stage(c.rank), n.stopped.Load()})
}

func (n *node) stage(rank int) pmi.Stage {
	n.serving.Lock()
	defer n.serving.Unlock()
	return n.server.Stage(rank)
}

// finish reports that no process is left to wait for, and then that their output has been written.
func (n *node) finish() {
	n.finishing.Do(func() {
		n.ties.open.Wait()
		n.delivery.stopMonitor()
		close(n.empty)
		n.tell(emptied{})
		if n.ledgers != nil {
			n.ledgers.Collect(func(r record.Rank) { n.tell(r) })
		}
		n.pipes.pumps.Wait()
		n.tell(finished{})
	})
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
