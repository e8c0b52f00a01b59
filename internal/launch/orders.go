package launch

import (
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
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
			n.signalRanks(o.Signal)
			n.signalSpawned(o.Signal)
		}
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
		n.look(o)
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
	if n.stopped.Swap(true) {
		return
	}
	if !o.Delivered || !n.home {
		n.signalAll(o.Signal, o.Spare)
	}
	go func() {
		for delay := grace; !within(delay, n.empty); delay = rekill {
			n.signalAll(unix.SIGKILL, nobody)
		}
	}()
}

// abandon ends the ranks of a job whose supervisor is out of reach, and waits for that.
func (n *node) abandon() {
	if n.server != nil {
		n.stop(terminate)
		<-n.empty
	}
}

// signalRanks signals the processes that the node started itself.
func (n *node) signalRanks(sig syscall.Signal) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for pid := range n.byPID {
		_ = unix.Kill(pid, sig) // it may just have exited
	}
}

// signalAll signals the ranks and all that they have started. It spares one rank
// and its children, unless that is nobody.
func (n *node) signalAll(sig syscall.Signal, spare int) {
	n.forking.Lock()
	defer n.forking.Unlock()
	except := map[int]bool{}
	if c := n.byRank[spare]; c != nil {
		except[c.pid] = true
	}
	pids := descendants(except)
	for pid := range n.byPID {
		if !except[pid] && !slices.Contains(pids, pid) {
			pids = append(pids, pid)
		}
	}
	for _, pid := range pids {
		_ = unix.Kill(pid, sig) // it may just have exited
	}
}
