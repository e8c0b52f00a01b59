// Package tcp connects ranks by TCP, when they first talk. It hands each connection
// over as a plain descriptor, and then only watches it for silence.
//
// One goroutine advances all of a rank's handshakes, on non-blocking sockets in one epoll set.
// Two ranks may dial each other at once, and each at several addresses. The lower rank keeps
// the first connection whose other end proves itself, and closes the rest.
package tcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/reach"
	"github.com/tutti-mpi/tutti/internal/secure"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// tickPeriod is how often time limits are checked, while any is running.
const tickPeriod = reach.Stagger

// Config describes a rank's end of its connections.
type Config struct {
	Rank, Size int
	Own        []netip.Prefix // the addresses to be reached at
	Settings   settings.Values
}

// Owner is told what becomes of the connections, from any goroutine.
type Owner interface {
	// UseSocket gives a non-blocking stream socket, which stays open until Close.
	UseSocket(peer, fd int)
	// Sever says that a connection has failed, or cannot be made.
	Sever(peer int, why error)
}

// Endpoint is a rank's listener and connections.
type Endpoint struct {
	Config
	listener, probed *reach.Listener
	epoll            int
	poller           *os.File // owns epoll, and lets a goroutine wait for it without a thread
	dialer           reach.Dialer
	secret           secure.Secret
	owner            Owner
	warn             func(peer int, why error)
	fail             func(error)
	ctx              context.Context
	stop             context.CancelFunc
	watching         sync.Once

	connecting sync.Mutex // guards the fields down to mu, and is taken before it
	connected  map[int]bool
	pending    map[int]*pair      // by peer
	handshakes map[int]*handshake // by descriptor
	anonymous  int                // accepted handshakes that have named no rank yet
	accepting  bool               // the listener is in the epoll set
	shortage   shortage
	ticking    bool
	// clock advances by tickPeriod at each tick, so time in which this rank is stopped or gets no CPU does not count.
	clock time.Duration

	mu   sync.Mutex
	kept []*connection
}

// Listen returns an endpoint whose callers wait until Serve.
func Listen(c Config) (e *Endpoint, err error) {
	MakeRoom(c.Size)
	e = &Endpoint{Config: c, connected: map[int]bool{}, pending: map[int]*pair{}, handshakes: map[int]*handshake{}}
	e.dialer.Own = c.Own
	e.ctx, e.stop = context.WithCancel(context.Background())
	if err := e.open(); err != nil {
		e.Close()
		return nil, fmt.Errorf("listen for other ranks: %w", err)
	}
	return e, nil
}

func (e *Endpoint) open() (err error) {
	e.listener, err = reach.Listen(e.Own, e.Settings.Ports)
	if err != nil {
		return err
	}
	e.probed, err = reach.Reserve(e.Own)
	if err != nil {
		return err
	}
	e.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("epoll_create1", err)
	}
	// Accepted sockets inherit the listener's options.
	err = cmp.Or(unix.SetNonblock(e.epoll, true), configure(e.listener.FD, e.Settings.Silence))
	e.poller = os.NewFile(uintptr(e.epoll), "handshakes")
	return cmp.Or(err, e.startWatching()) // now, since handshakes may take every descriptor for a while
}

// NewKeeper returns an endpoint that only has Keep and Drop, for connections that are made elsewhere.
func NewKeeper(values settings.Values, owner Owner) *Endpoint {
	return &Endpoint{Config: Config{Settings: values}, owner: owner, ctx: context.Background()}
}

// MakeRoom raises the limit on open files, only if the job could use half of it: programs that call select need it low.
func MakeRoom(peers int) {
	var limit unix.Rlimit
	if need := uint64(4 * peers); unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && limit.Cur < need {
		limit.Cur = min(limit.Cur+need, limit.Max)
		_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &limit) // if it fails, so will a connection, and say why
	}
}

// Ports returns the endpoint's Port and ProbePort, as in a Target.
func (e *Endpoint) Ports() (port, probePort int) { return e.listener.Port, e.probed.Port }

// Serve starts to answer. It calls warn for a peer that is slow to connect, and fail if it can make no more connections.
func (e *Endpoint) Serve(secret secure.Secret, owner Owner, warn func(peer int, why error), fail func(error)) {
	e.secret, e.owner, e.warn, e.fail = secret, owner, warn, fail
	e.setAccepting(true)
	go func() {
		if err := e.serve(); e.ctx.Err() == nil {
			fail(err)
		}
	}()
}

// serve handles events and ticks until the endpoint is closed. The poller's deadline is the next tick.
func (e *Endpoint) serve() error {
	events, err := e.poller.SyscallConn()
	for err == nil {
		err = events.Read(func(uintptr) bool {
			e.update(nil)
			return false
		})
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = nil
			e.update(e.tick)
		}
	}
	return err
}

// update handles the sockets that are ready, then makes a change, which may be nil, and schedules a tick if one is needed.
func (e *Endpoint) update(change func()) {
	e.connecting.Lock()
	defer e.connecting.Unlock()
	if e.ctx.Err() != nil {
		return
	}
	e.handleReady()
	if change != nil {
		change()
	}
	if !e.ticking && (len(e.pending)+len(e.handshakes) > 0 || !e.accepting) {
		e.ticking = true
		_ = e.poller.SetReadDeadline(time.Now().Add(tickPeriod)) // it fails only once closed
	}
}

func (e *Endpoint) handleReady() {
	var events [64]unix.EpollEvent
	for ready := readyEvents(e.epoll, events[:]); len(ready) > 0; ready = readyEvents(e.epoll, events[:]) {
		for _, event := range ready {
			if fd := int(event.Fd); fd == e.listener.FD {
				e.accept()
			} else if h := e.handshakes[fd]; h != nil {
				e.advance(h)
			}
		}
	}
}

func (e *Endpoint) tick() {
	e.ticking = false
	_ = e.poller.SetReadDeadline(time.Time{}) // it fails only once closed
	e.clock += tickPeriod
	e.expireAnonymous()
	for _, p := range e.pending {
		e.review(p)
	}
	e.reviewShortage()
	e.setAccepting(e.anonymous < reach.MostGreetings)
}

// Connected reports whether a peer has its connection, or is only in the TLS handshake.
func (e *Endpoint) Connected(peer int) bool {
	e.connecting.Lock()
	defer e.connecting.Unlock()
	return e.connected[peer]
}

// Close closes every connection. The owner has stopped using them.
func (e *Endpoint) Close() {
	e.connecting.Lock()
	e.stop()
	for _, p := range e.pending {
		e.endPair(p)
	}
	for _, h := range e.handshakes {
		e.discard(h)
	}
	e.connecting.Unlock()
	e.poller.Close()
	for _, l := range []*reach.Listener{e.listener, e.probed} {
		if l != nil {
			l.Close()
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, c := range e.kept {
		c.close()
	}
	e.kept = nil
}
