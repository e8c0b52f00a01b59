package launch

import (
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/procfs"
)

// rekill is the time between rounds of SIGKILL, which a process that is just being forked can miss.
const rekill = 100 * time.Millisecond

// obey carries out an order for the ranks. Before they are started, there is nothing to do.
func (n *node) obey(order any) {
	if n.server == nil {
		return
	}
	switch o := order.(type) {
	case pass:
		switch {
		case o.Delivered && n.home:
		case o.Signal == unix.SIGSTOP || o.Signal == unix.SIGCONT:
			n.signalAll(o.Signal, nobody)
		default:
			go n.passOn(o.Signal)
		}
	case interrupt:
		n.interrupt(o.Signal)
	case spareDetached:
		n.spareDetached()
	case answered:
		n.deliver(o)
	case stop:
		n.stop(o)
	case askTime:
		n.tell(toldTime{o, time.Since(born)})
	case setClock:
		if n.ledgers != nil {
			n.ledgers.SetClock(born.Add(o.Epoch), o.Doubt)
		}
	case look:
		go n.look(o)
	case sketch:
		n.sketch(o)
	default:
		n.serving.Lock()
		defer n.serving.Unlock()
		n.server.Hear(order)
	}
}

// stop starts no more ranks, and sees to it that no process is left.
func (n *node) stop(o stop) {
	select {
	case <-n.empty:
		return
	default:
	}
	if signalled := n.stopped.Swap(true); !signalled || o.Signal == unix.SIGKILL {
		n.signalAll(o.Signal, o.Spare)
	}
	go n.killing.Do(func() {
		for delay := killDelay; !within(delay, n.empty); delay = rekill {
			n.signalAll(unix.SIGKILL, nobody)
		}
	})
}

// abandon ends the ranks of a job whose supervisor is out of reach, and waits for that. If the
// agent has been signalled too, the same signal has broken the link, and the grace period holds.
func (n *node) abandon() {
	if n.server == nil {
		n.delivery.stopMonitor()
		return
	}
	if !n.interrupted.Load() || !n.delivery.agentSignalled() {
		n.stop(terminate)
	}
	<-n.empty
}

// signalAll signals the ranks and all that they have started. It spares one rank
// and its children, unless that is nobody.
func (n *node) signalAll(sig syscall.Signal, spare int) {
	n.forking.Lock()
	defer n.forking.Unlock()
	spared := 0
	if c := n.byRank[spare]; c != nil {
		spared = c.pid
	}
	var pids []int
	for _, p := range n.processes(func(p procfs.Process) bool { return p.PID == spared || n.sparing.Load() && n.isDetached(p) }) {
		pids = append(pids, p.PID)
	}
	for pid := range n.byPID {
		if pid != spared && !slices.Contains(pids, pid) {
			pids = append(pids, pid)
		}
	}
	for _, pid := range pids {
		_ = unix.Kill(pid, sig) // it may just have exited
	}
}
