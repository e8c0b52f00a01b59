package launch

import (
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/machine"
)

// A node holds the ties of the jobs that its ranks spawn (see package spawn). What they ask, and
// what ranks ask about names, goes to the supervisor.
type (
	// asked is an event. The asker is a rank, or the negative number of one of the host's ties.
	asked struct {
		Asker   int
		Request pmi.Message // nil when a tie has closed
	}
	// answered is the order that replies.
	answered struct {
		Asker int
		Reply pmi.Message
	}
)

// ties is a node's part.
type ties struct {
	open sync.WaitGroup

	mu   sync.Mutex
	made int
	all  map[int]*child // with the launcher's process number, once that is known
}

// answerDynamic is answerExtra for what has to do with other jobs.
func (n *node) answerDynamic(c *child, request pmi.Message) bool {
	switch cmd := request.Get("cmd"); {
	case request.AboutNames(), cmd == "get_universe_size":
		n.tell(asked{c.rank, request})
	case cmd != "spawning":
		return false
	case c.passed == nil:
		n.reply(c.rank, noDescriptor())
	default:
		cpus, _ := machine.Allowed() // without them the job gets its parent's
		list := machine.List(cpus)
		if len(list) >= pmi.MaxValue {
			list = ""
		}
		n.holdTie(c.take())
		n.reply(c.rank, pmi.Done("cpus", list))
	}
	return true
}

func noDescriptor() pmi.Message {
	return pmi.Refused("the job's agent has too many open files: raise ulimit -Hn")
}

// take returns the descriptor that came last, for Go's poller.
func (c *child) take() *os.File {
	defer func() { c.passed = nil }()
	defer c.passed.Close()
	fd, _ := unix.FcntlInt(c.passed.Fd(), unix.F_DUPFD_CLOEXEC, 0) // if it fails, so does every use
	return polled(fd)
}

func (n *node) holdTie(socket *os.File) {
	t := &n.ties
	t.mu.Lock()
	defer t.mu.Unlock()
	t.made++
	if t.all == nil {
		t.all = map[int]*child{}
	}
	c := &child{rank: -t.made, socket: socket}
	t.all[c.rank] = c
	t.open.Go(func() {
		n.hearTie(c)
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.all, c.rank)
		socket.Close()
		n.tell(asked{Asker: c.rank})
	})
}

func (n *node) hearTie(c *child) {
	job := 0
	_ = c.each(func(request pmi.Message) { // only Tutti's launcher speaks here
		switch request.Get("cmd") {
		case "adopt":
			// The number is that of another process if the rank has a PID namespace of its own.
			job = request.Number("job")
			n.ties.mu.Lock()
			c.pid = request.Number("pid")
			n.ties.mu.Unlock()
		case "output":
			reply := noDescriptor()
			if c.passed != nil {
				n.pipes.carry(c.take(), stream{-job, request.Number("fd")})
				reply = pmi.Done()
			}
			n.deliver(answered{c.rank, reply})
			return
		}
		n.tell(asked{c.rank, request})
	})
}

func (n *node) deliver(a answered) {
	if a.Asker >= 0 {
		n.reply(a.Asker, a.Reply)
		return
	}
	n.ties.mu.Lock()
	defer n.ties.mu.Unlock()
	if c := n.ties.all[a.Asker]; c != nil {
		_, _ = c.socket.Write(a.Reply.Bytes()) // there is room, or nobody is there
	}
}

// spawnedLaunchers returns the process numbers that those of the spawned jobs have given.
func (n *node) spawnedLaunchers() map[int]bool {
	n.ties.mu.Lock()
	defer n.ties.mu.Unlock()
	pids := map[int]bool{}
	for _, c := range n.ties.all {
		pids[c.pid] = true
	}
	return pids
}

// signalSpawned signals the launchers of the spawned jobs, which pass it on.
func (n *node) signalSpawned(sig syscall.Signal) {
	launchers := n.spawnedLaunchers()
	if len(launchers) == 0 {
		return
	}
	for _, p := range n.processes(nil) {
		if launchers[p.PID] {
			_ = unix.Kill(p.PID, sig) // it may just have exited
		}
	}
}
