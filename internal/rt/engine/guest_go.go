package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A guest is a process of another world. It has a number above the world's own, and a
// socket from when the two first meet until one exits. The methods here take the lock themselves.

// ErrAwaited is the loss of a guest that a caller waits for in vain.
var ErrAwaited = errors.New("it has finalized or exited, and this rank waits for it")

// Host lets the engine have guests. Its first call comes from within a call of the program's.
// Under the lock, gone is told of each guest that goes: why is nil if it had said its farewell.
func (e *Engine) Host(gone func(peer int32, why error)) error {
	if !e.threaded { // then no other caller is there to see it change
		e.threaded = true
	}
	if err := e.Enter(); err != nil {
		return err
	}
	defer e.Unlock()
	e.net.guestGone = gone
	if e.net.on {
		return nil
	}
	for i := range e.node.ranks {
		if !e.node.manned(i).versatile {
			return errors.New("a program of this job was built with a release of Tutti that has no dynamic processes")
		}
	}
	if err := e.Join(nil, nil, 0); err != nil {
		return err
	}
	// Whoever has just roused a sleeper on the futex may now ring the bell instead.
	own := e.node.own.Ptr()
	e.node.rouse(own)
	futexWakeOne(&own.asleep)
	return nil
}

// manned returns a station once its rank, which is at least about to leave MPI_Init, has filled it in.
func (n *node) manned(i int) *station {
	s := n.station(i)
	for atomic.LoadUintptr(&s.tokenAddr) == 0 {
		runtime.Gosched()
		yieldThread()
	}
	return s
}

// Random returns a number from the kernel. Go's own would be the same in two processes that were forked before MPI_Init.
func Random() uint64 {
	var word [8]byte
	if n, _ := unix.Getrandom(word[:], unix.GRND_NONBLOCK); n != len(word) {
		return rand.Uint64() ^ uint64(unix.Getpid())<<32
	}
	return binary.LittleEndian.Uint64(word[:])
}

// NodeToken returns a random number that all the node's ranks have. It needs no lock.
func (e *Engine) NodeToken() uint64 { return e.node.manned(0).token }

// Recall is for a guest that is met again: if it had finalized, it has started another session.
func (e *Engine) Recall(peer int32) { e.withWire(int(peer), func(w *wire) { w.done = false }) }

// AddGuest returns a new number. Until Admit, that guest counts as gone.
func (e *Engine) AddGuest() (int32, error) {
	if err := e.Enter(); err != nil {
		return 0, err
	}
	defer e.Unlock()
	e.peers.grow(&e.memory, 1)
	l := e.connect(e.peers.n - 1)
	l.rank, l.wire.Ptr().guest, l.wire.Ptr().state = -1, true, gone
	return l.peer, nil
}

// Admit connects a guest through a non-blocking stream socket, which stays open until it has gone.
func (e *Engine) Admit(peer int32, fd int) {
	e.withWire(int(peer), func(w *wire) {
		w.state, w.fd = onSocket, int32(fd)
		e.net.sockets++
		e.net.outsiders++
		if errno := e.watchSocket(w, unix.EPOLL_CTL_ADD); errno != 0 {
			e.lose(w, uintptr(errno))
		}
	})
}

// Vacate returns those of the guests, which have gone, that no message or request refers to.
// Their numbers are as new.
func (e *Engine) Vacate(peers []int32) (vacant []int32) {
	if len(peers) == 0 || e.Enter() != nil {
		return nil
	}
	defer e.Unlock()
	used := map[int32]bool{}
	for m := first[message](&e.early.all); m != nil; m = raw.At[message](uintptr(m.arrival.next)) {
		used[m.link.Ptr().peer] = true
	}
	for id := range e.requests.made {
		if r := e.requests.at(id); r.phase == probed {
			used[raw.At[message](r.source).link.Ptr().peer] = true
		} else if r.Persistent && r.held || !r.Done() {
			used[r.other()] = true
		}
	}
	for _, peer := range peers {
		l := e.peers.at(int(peer))
		if w := l.wire.Ptr(); !used[peer] && !l.busy && !w.errand && l.idle() {
			w.stash.drop(&e.memory, w.stash.len())
			*w = wire{link: w.link, peer: peer, guest: true, state: gone}
			l.spent, l.refunded, l.owed, l.repaid = 0, 0, 0, 0
			vacant = append(vacant, peer)
		}
	}
	return vacant
}

// other returns the peer at a transfer's other end, or a negative number if there is none yet.
func (r *Request) other() int32 {
	switch {
	case r.phase == accepted, r.phase > toSend:
		return r.link.Ptr().peer
	case r.mode > planned:
		return AnySource
	}
	return r.peer
}

// Needs reports whether a transfer with the peer is under way. It wants the lock.
func (e *Engine) Needs(peer int32) bool {
	return e.anyPending(func(r *Request) bool { return r.other() == peer })
}

// Abandoned reports whether a transfer that the program has freed is still moving in a context. It wants the lock.
func (e *Engine) Abandoned(context uint64) bool {
	return e.orphans+e.incoming > 0 && e.anyPending(func(r *Request) bool {
		return r.detached && r.mode <= Receive && r.phase != posted && r.key.context == context
	})
}

// OwesGuests reports whether a send is under way to a guest that may yet receive it. It wants the lock.
func (e *Engine) OwesGuests() bool {
	return e.net.outsiders > 0 && e.anyPending(func(r *Request) bool {
		w := e.guest(r.other())
		return w != nil && r.mode != Receive && w.state != gone && !w.done
	})
}

func (e *Engine) anyPending(is func(*Request) bool) bool {
	for id := range e.requests.made {
		if r := e.requests.at(id); !r.Done() && r.phase != probed && is(r) {
			return true
		}
	}
	return false
}

// guest returns nil for any other peer.
func (e *Engine) guest(peer int32) *wire {
	if int(peer) < e.world {
		return nil
	}
	return e.peers.at(int(peer)).wire.Ptr()
}

// findStranded looks for a caller that sleeps until a guest acts, though that has finalized or gone.
func (e *Engine) findStranded() {
	report := func(peer int32) bool {
		w := e.guest(peer)
		if w == nil || w.state != gone && !w.done {
			return false
		}
		e.net.guestGone(peer, ErrAwaited)
		return true
	}
	if f := &e.noting.focus; e.watchers.head != 0 && f.until == e.events+1 && f.request == 0 {
		report(f.peer)
	}
	if e.parked.head|e.watchers.head == 0 {
		return
	}
	e.anyPending(func(r *Request) bool {
		// A step of a collective cannot be cancelled, so it will be waited for.
		whole := r
		if r.parent != 0 {
			whole = r.parent.Ptr().request.Ptr()
		}
		return (whole == nil || whole.sleeper != 0 || whole.mode == collective) && report(r.other())
	})
}

// Await runs work, which may block on what lies outside the job, and advances everything meanwhile.
// The rank does not count as stuck. Host has been called.
func (e *Engine) Await(work func() error) (err error) {
	if err := e.Enter(); err != nil {
		return err
	}
	defer e.Unlock()
	count := func(change int) {
		e.net.outsiders += change
		e.node.ring(e.node.own.Ptr()) // a sleeper's note is out of date
	}
	done := false
	count(1)
	go func() {
		result := work()
		if e.Enter() == nil {
			done, err = true, result
			count(-1)
			e.announce()
			e.Unlock()
		}
	}()
	for !done {
		if halted := e.Wait(context.Background(), e.NextEvent()); halted != nil {
			return halted
		}
	}
	return err
}
