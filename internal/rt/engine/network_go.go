package engine

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Carrier makes an engine's connections. Its methods are called under the lock, and must not block.
type Carrier interface {
	// Connect leads to a call of UseSocket, UseFabric or Sever.
	Connect(peer int)
	// Quiet says that a peer on the fabric has been silent for half the limit. It may lead to a call of Excuse.
	Quiet(peer int)
	// Lost says that a peer that is still needed is out of reach; all of them, if peer is -1.
	Lost(peer int, why error)
}

// ErrClosed is part of a loss that the death of the peer would explain.
var ErrClosed = errors.New("the connection has ended")

var errGarbled = errors.New("it sent a frame that makes no sense")

// Join gives an engine its network, and fabric may be nil. Every rank of the node must call it at the
// start or none; Host calls it later. A peer on the fabric is lost after so long a silence, unless that is 0.
func (e *Engine) Join(carrier Carrier, fabric Fabric, silence time.Duration) (err error) {
	n := &e.net
	n.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	e.node.bell, err = newBell(&e.node.own.Ptr().bell)
	if err != nil {
		unix.Close(n.epoll)
		return err
	}
	n.on, n.carrier, n.fabric, n.fabricFD = true, carrier, fabric, -1
	if !e.threaded { // callers read it without the lock
		e.threaded = true
	}
	if fabric != nil {
		n.fabricFD, n.hasFabric = fabric.Descriptor(), true
	}
	n.inbox, n.unread = e.memory.alloc(inboxSize), raw.Ref[control](e.memory.fresh(int(unsafe.Sizeof(control{}))))
	e.NoteFloatMode()
	e.waiters++
	go e.serve(silence)
	return nil
}

func newBell(name *bellName) (int, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	if err = unix.Bind(fd, &unix.SockaddrUnix{}); err == nil { // the kernel chooses a name
		size := uint32(len(name))
		if _, _, errno := unix.RawSyscall(unix.SYS_GETSOCKNAME, uintptr(fd), uintptr(unsafe.Pointer(name)), uintptr(unsafe.Pointer(&size))); errno == 0 {
			return fd, nil
		}
	}
	unix.Close(fd)
	return -1, fmt.Errorf("name the rank's doorbell: %w", err)
}

// withWire takes the lock, and gives a sleeper the work that the change may have made possible.
func (e *Engine) withWire(peer int, change func(*wire)) {
	if e.Enter() != nil {
		return
	}
	defer e.Unlock()
	if l := e.link(int32(peer)); l.wire != 0 {
		change(l.wire.Ptr())
		e.Flush()
		e.announce()
		e.node.ring(e.node.own.Ptr())
	}
}

// UseSocket connects a peer through a stream socket, which stays open until Close. It takes the lock itself.
func (e *Engine) UseSocket(peer, fd int) {
	if e.Enter() != nil {
		return
	}
	defer e.Unlock()
	l := e.link(int32(peer))
	w := l.wire.Ptr()
	if w == nil || w.state != unconnected {
		return
	}
	w.state, w.fd = onSocket, int32(fd)
	e.net.sockets++
	if errno := e.watchSocket(w, unix.EPOLL_CTL_ADD); errno != 0 {
		e.lose(w, uintptr(errno))
	}
	// A rank may be connecting to thousands, so this neither visits the other links nor wakes a sleeper for nothing.
	e.flush(l)
	e.settle()
	if l.busy && l.idle() {
		e.markIdle(e.busy.index(l))
	}
	if !l.idle() || e.busy.n == 0 {
		e.announce()
		e.node.ring(e.node.own.Ptr())
	}
}

// UseFabric connects a peer through the fabric, once add has told that of it. It takes the lock itself.
func (e *Engine) UseFabric(peer int, add func() error) {
	e.withWire(peer, func(w *wire) {
		e.touchFabric()
		if err := add(); err != nil {
			e.sever(w, err)
		} else if w.state == unconnected {
			w.state = onFabric
		}
	})
}

// Hail connects a peer now, so that its loss would be noticed. It takes the lock itself.
func (e *Engine) Hail(peer int) {
	e.withWire(peer, func(w *wire) { e.signal(w.link.Ptr(), emptyRecord) })
}

// Excuse starts the count of a peer's silence afresh. It takes the lock itself.
func (e *Engine) Excuse(peer int) {
	if e.Enter() == nil {
		e.link(int32(peer)).wire.Ptr().quiet = 0
		e.Unlock()
	}
}

// Sever gives a peer up. It takes the lock itself.
func (e *Engine) Sever(peer int, why error) { e.withWire(peer, func(w *wire) { e.sever(w, why) }) }

func (e *Engine) sever(w *wire, why error) {
	if w != nil && w.state != gone {
		e.lose(w, 0)
		e.mourn(w, why)
	}
}

func (e *Engine) mourn(w *wire, why error) {
	w.left = w.left || e.net.excused
	if e.cancelRetracting(w.link.Ptr()) && w.done && !e.Needs(w.peer) { // those sends were all that had passed since it finalized
		w.left = true
	}
	switch {
	case w.guest && (w.left || w.done):
		e.net.guestGone(w.peer, nil)
	case w.guest:
		e.net.guestGone(w.peer, why)
	case !w.left:
		e.net.carrier.Lost(int(w.peer), why)
	}
}

func (e *Engine) runErrands() {
	for w := first[wire](&e.net.errands); w != nil; w = first[wire](&e.net.errands) {
		e.net.errands.remove(&w.chain)
		w.errand = false
		switch {
		case w.state == unconnected:
			e.net.carrier.Connect(int(w.peer))
		case w.fault == closed, syscall.Errno(w.fault) == unix.ECONNRESET:
			e.mourn(w, ErrClosed)
		case w.fault == garbled && w.guest:
			e.net.guestGone(w.peer, errGarbled)
		case w.fault == garbled:
			e.net.carrier.Lost(int(w.peer), errGarbled)
		case w.fault != 0:
			e.mourn(w, syscall.Errno(w.fault))
		}
	}
}

// linger is how long a farewell waits for a peer that has no more need of it.
const linger = time.Second

// Depart returns once the process can exit with nothing lost on a wire, and no peer alarmed. If
// together, every rank is known to be finishing; it then waits to answer their farewells too.
func (e *Engine) Depart(together bool) error {
	n := &e.net
	if !n.on {
		return nil
	}
	n.excused, n.departing = together, true
	defer func() { n.departing = false }()
	wires := n.wires.n
	for i := range wires {
		if w := n.wires.at(i); !w.guest || w.state != gone {
			w.farewell++
			e.signal(w.link.Ptr(), farewellRecord)
		}
	}
	// Only a caller that answers the doorbell sees its context end, but every caller sees an event.
	late := false
	timer := time.AfterFunc(linger, func() {
		if e.Enter() == nil {
			late = true
			e.announce()
			e.Unlock()
		}
	})
	defer timer.Stop()
	for i := range wires {
		for w := n.wires.at(i); ; {
			heard := w.farewell <= 0 && w.out.len() == 0
			exited := w.left && w.state == onFabric // perhaps: only a socket would show it
			if w.state == gone && (w.left || together || w.guest) || heard && (w.left || !together || w.guest) || late && (heard || exited) {
				break
			}
			if err := e.Wait(context.Background(), e.NextEvent()); err != nil {
				return err
			}
		}
	}
	return nil
}
