// Package tcp connects ranks by TCP, when they first talk. It hands each connection
// over as a plain descriptor, and then only watches it for silence.
//
// Two ranks may dial each other at once, and each at several addresses. Once both ends
// of a connection have proved themselves, the lower rank says whether it is the one to keep.
package tcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/reach"
	"github.com/tutti-mpi/tutti/internal/secure"
	"github.com/tutti-mpi/tutti/internal/settings"
)

const (
	// A search is repeated, since a job that was suspended in one finds that its time has run out.
	searches    = 3
	searchPause = 200 * time.Millisecond
)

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
	// Sever says that a connection has failed.
	Sever(peer int, why error)
}

// Endpoint is a rank's listener and connections.
type Endpoint struct {
	Config
	listener *reach.Listener
	dialer   reach.Dialer
	secret   secure.Secret
	owner    Owner
	ctx      context.Context
	stop     context.CancelFunc
	watching sync.Once

	mu     sync.Mutex
	chosen map[int]bool
	kept   []*connection
}

// Listen returns an endpoint whose callers wait until Serve.
func Listen(c Config) (*Endpoint, error) {
	listener, err := reach.Listen(c.Own, c.Settings.Ports)
	if err != nil {
		return nil, fmt.Errorf("listen for other ranks: %w", err)
	}
	MakeRoom(c.Size)
	e := &Endpoint{Config: c, listener: listener, chosen: map[int]bool{}}
	e.dialer.Own, e.dialer.Limit = c.Own, c.Settings.Silence/searches
	e.ctx, e.stop = context.WithCancel(context.Background())
	return e, nil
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

// Port returns the port that the endpoint listens on.
func (e *Endpoint) Port() int { return e.listener.Port }

// Serve starts to answer. If it can no longer, it calls fail.
func (e *Endpoint) Serve(secret secure.Secret, owner Owner, fail func(error)) {
	e.secret, e.owner = secret, owner
	go func() {
		if err := e.answer(); e.ctx.Err() == nil {
			fail(fmt.Errorf("%w (see ulimit -n)", err))
		}
	}()
}

func (e *Endpoint) answer() error {
	listener, err := e.listener.Open()
	if err != nil {
		return err
	}
	context.AfterFunc(e.ctx, func() { listener.Close() })
	return reach.Serve(listener, func(conn net.Conn) {
		// The caller reports a refusal, if it is one of the job.
		if _, err := e.greet(conn.(*net.TCPConn), secure.Anyone, reach.GreetingLimit); err != nil {
			conn.Close()
		}
	})
}

// Dial returns once the peer is connected, by either side's call. If that takes
// long it tells slow what it has tried.
func (e *Endpoint) Dial(peer int, addresses []netip.Addr, port int, slow func(error)) (err error) {
	var answering atomic.Int32
	greet := func(conn *net.TCPConn) (net.Conn, error) {
		answering.Add(1)
		defer answering.Add(-1)
		// An address that both hosts have, as on docker0, leads to this one, where anything may be listening.
		if e.owns(conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()) && slices.ContainsFunc(addresses, func(a netip.Addr) bool { return !e.owns(a) }) {
			return e.greet(conn, peer, e.dialer.Limit)
		}
		// Elsewhere the peer may be stopped in a debugger, and is waited for while its host answers.
		if err := probe(conn, e.dialer.Limit, e.dialer.Limit); err != nil {
			return nil, err
		}
		defer time.AfterFunc(reach.GreetingLimit, func() {
			slow(fmt.Errorf("%v has taken the call, but says nothing: the rank may be stopped", conn.RemoteAddr()))
		}).Stop()
		return e.greet(conn, peer, 0)
	}
	for search := 1; ; search++ {
		_, err = e.dialer.Dial(e.ctx, addresses, port, greet, func(tried reach.Tried) {
			if answering.Load() == 0 && !e.has(peer) {
				slow(tried)
			}
		})
		switch {
		case err == nil || errors.Is(err, errSpare) || e.has(peer) || e.ctx.Err() != nil:
			return nil
		case search == searches || errors.Is(err, secure.ErrMismatch):
			return err
		}
		time.Sleep(searchPause)
	}
}

func (e *Endpoint) owns(a netip.Addr) bool {
	return slices.ContainsFunc(e.Own, func(p netip.Prefix) bool { return p.Addr() == a.Unmap() })
}

// Close closes every connection. The owner has stopped using them.
func (e *Endpoint) Close() {
	e.stop()
	e.listener.Close()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, c := range e.kept {
		c.close()
	}
	e.kept = nil
}
