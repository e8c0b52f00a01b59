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

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/pmi"
	"github.com/tutti-mpi/tutti/internal/record"
	"github.com/tutti-mpi/tutti/internal/source"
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

	ties ties

	forking sync.Mutex    // held while a process exists that the maps do not know
	stopped atomic.Bool   // no more ranks are to start
	empty   chan struct{} // closed when no process is left

	serving sync.Mutex
	server  *pmi.Server
	sources source.Finder
	lookout lookout

	mu     sync.Mutex
	byPID  map[int]*child
	byRank map[int]*child
}

type child struct {
	rank, pid int
	socket    *os.File
	fd        int           // the socket's
	heard     chan struct{} // closed when all that it sent has become events
	passed    *os.File      // the descriptor that it last sent, until a request takes it
}

func newNode(tell func(event any), p *pipes, home bool) (*node, error) {
	if err := adoptOrphans(); err != nil {
		return nil, err
	}
	null, err := os.Open(os.DevNull)
	return &node{
		tell: tell, pipes: p, home: home, files: childFiles(0), null: null,
		empty: make(chan struct{}), byPID: map[int]*child{}, byRank: map[int]*child{},
	}, err
}

// run starts the ranks, and returns at once.
func (n *node) run(share pmi.Share, ranks []process) {
	n.server = pmi.NewServer(share, n.reply, n.tell)
	n.lookout.ranks = share.Ranks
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
	c := &child{rank: p.rank, socket: polled(pair[0]), fd: pair[0], heard: make(chan struct{})}
	stdout, stderr, release, err := n.pipes.attach(p.rank)
	if err != nil {
		return &startError{p.argv[0], err}
	}
	defer release()

	files, last := n.files, len(n.files)-1
	files[0], files[1], files[2], files[last] = n.null.Fd(), uintptr(stdout), uintptr(stderr), uintptr(pair[1])
	if p.rank == 0 && n.stdin != nil {
		defer n.stdin.Close()
		files[0] = n.stdin.Fd()
	} else if p.rank == 0 {
		files[0] = 0 // the real thing: nothing is read that the rank does not read itself
	}
	c.pid, err = machine.ForkOn(p.bound, p.path, p.argv, &syscall.ProcAttr{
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

// polled returns a file whose reads wait in Go's poller rather than hold a thread.
func polled(fd int) *os.File {
	_ = unix.SetNonblock(fd, true) // fails only for a bad descriptor
	return os.NewFile(uintptr(fd), "rank")
}

func (n *node) hear(c *child) {
	defer close(c.heard)
	if err := c.each(func(request pmi.Message) {
		if !n.answerExtra(c, request) && !n.answerDynamic(c, request) {
			n.answer(c.rank, request)
		}
	}); err != nil {
		n.tell(failed{c.rank, problemOf(err)})
	}
}

// each takes the requests until the socket ends, or one is garbled.
func (c *child) each(take func(request pmi.Message)) error {
	var requests pmi.Decoder
	for buf := make([]byte, pmi.MaxLine); ; {
		request, err := requests.Next()
		if err != nil {
			return err
		}
		if request != nil {
			take(request)
		} else if size, err := c.read(buf); err == nil {
			requests.Feed(buf[:size])
		} else {
			return nil
		}
	}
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
				// An abort that it wrote before it died comes first. Its children may
				// hold the socket open, so make the end of the stream from this side.
				_ = unix.Shutdown(c.fd, unix.SHUT_RD)
				if <-c.heard; n.ledgers != nil {
					n.ledgers.Gone(n.indexes[c.rank])
				}
				n.tell(exited{c.rank, status, n.server.Stage(c.rank), n.stopped.Load()})
			}
		}
	}
	n.ties.open.Wait()
	close(n.empty)
	if n.tell(emptied{}); n.ledgers != nil {
		n.ledgers.Collect(func(r record.Rank) { n.tell(r) })
	}
	n.pipes.pumps.Wait()
	n.tell(finished{})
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
