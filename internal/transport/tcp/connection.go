package tcp

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/secure"
)

// connection is one that has been handed over.
type connection struct {
	peer    int
	socket  int      // the TCP socket
	engine  int      // what the owner has: the same, or under TLS a local socket
	file    *os.File // owns socket, if it is not nil
	carried []io.Closer

	segments uint32 // that had come at the last look
	quiet    int    // looks since that changed
}

// Keep hands the owner a connection that was made elsewhere: conn, which is the stream socket plain or TLS over that.
// It takes the socket out of Go's poller, which would otherwise wake for every packet.
func (e *Endpoint) Keep(peer int, plain, conn net.Conn) error {
	fd, err := duplicate(plain.(syscall.Conn))
	if err != nil {
		return err
	}
	c := &connection{peer: peer, socket: fd, engine: fd}
	if _, remote := plain.(*net.TCPConn); remote {
		err = configure(fd, e.Settings.Silence)
	}
	if conn == plain {
		plain.Close()
	} else {
		err = cmp.Or(err, c.relay(conn))
	}
	if err != nil {
		c.close()
		return err
	}
	e.keep(c)
	return nil
}

// keepEncrypted runs TLS over a socket whose ends have proved themselves, and hands that to the owner.
func (e *Endpoint) keepEncrypted(peer, fd int, proof *secure.Proof) error {
	plain := socketConn{os.NewFile(uintptr(fd), "connection")}
	stop := context.AfterFunc(e.ctx, func() { plain.Close() })
	defer stop()
	c := &connection{peer: peer, socket: fd, engine: -1, file: plain.File}
	e.watchOnly(c) // the peer's host may fail during the handshake
	conn, err := proof.Protect(plain)
	if err != nil {
		return err
	}
	e.mu.Lock()
	if err = e.ctx.Err(); err == nil {
		err = c.relay(conn)
	}
	e.mu.Unlock()
	if err == nil {
		e.owner.UseSocket(peer, c.engine)
	}
	return err
}

// socketConn is a net.Conn that needs no second descriptor, as net.FileConn would.
type socketConn struct{ *os.File }

func (socketConn) LocalAddr() net.Addr  { return nil }
func (socketConn) RemoteAddr() net.Addr { return nil }

func (e *Endpoint) keep(c *connection) {
	e.watchOnly(c)
	e.owner.UseSocket(c.peer, c.engine)
}

// watchOnly adds a connection to those that are watched for silence, and closed with the endpoint.
func (e *Endpoint) watchOnly(c *connection) {
	e.mu.Lock()
	e.kept = append(e.kept, c)
	e.mu.Unlock()
	if err := e.startWatching(); err != nil {
		go e.owner.Sever(c.peer, err)
	}
}

// startWatching starts the watch for silence, the first time that it is called. That takes a descriptor.
func (e *Endpoint) startWatching() (err error) {
	e.watching.Do(func() {
		silence := e.Settings.Silence
		if silence <= 0 {
			return
		}
		var ticker *os.File
		ticker, err = newTicker(silence / looks)
		if err == nil {
			go e.watch(ticker, silence)
		}
	})
	return explainShortage(err)
}

// Drop closes a peer's connection. The owner has stopped using it.
func (e *Endpoint) Drop(peer int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if i := slices.IndexFunc(e.kept, func(c *connection) bool { return c.peer == peer }); i >= 0 {
		e.kept[i].close()
		e.kept = slices.Concat(e.kept[:i], e.kept[i+1:]) // watch may be reading the old list
	}
}

func duplicate(conn syscall.Conn) (fd int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return -1, err
	}
	closed := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, cmp.Or(closed, os.NewSyscallError("dup", err))
}

// relay carries bytes between an encrypted connection and a local socket, for the owner.
func (c *connection) relay(encrypted net.Conn) error {
	c.carried = []io.Closer{encrypted}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return os.NewSyscallError("socketpair", err)
	}
	local := os.NewFile(uintptr(pair[1]), "relay")
	c.engine, c.carried = pair[0], append(c.carried, local)
	// However either copy ends, the owner reads the end of its stream, after all that did come.
	go func() {
		_, _ = io.Copy(local, encrypted)
		local.Close()
	}()
	go func() { _, _ = io.Copy(encrypted, local) }()
	return nil
}

func (c *connection) close() {
	for _, carrier := range c.carried {
		carrier.Close()
	}
	if c.file != nil {
		c.file.Close()
	} else {
		unix.Close(c.socket)
	}
	if c.engine != c.socket && c.engine >= 0 {
		unix.Close(c.engine)
	}
}

// looks is how often a connection is looked at within the limit on silence.
const looks = 8

// watch severs the connections whose other host does not answer. That is the kernel's
// job there, so a rank that computes, or is stopped in a debugger, is not silent.
func (e *Endpoint) watch(ticker *os.File, silence time.Duration) {
	defer ticker.Close()
	defer context.AfterFunc(e.ctx, func() { ticker.Close() })()
	for ticks := make([]byte, 8); ; {
		if _, err := ticker.Read(ticks); err != nil {
			return
		}
		e.mu.Lock()
		kept := e.kept
		e.mu.Unlock()
		for _, c := range kept {
			if c.silent() {
				e.owner.Sever(c.peer, fmt.Errorf("its host has not answered for %v (the silence setting)", silence))
			}
		}
	}
}

func (c *connection) silent() bool {
	info, err := unix.GetsockoptTCPInfo(c.socket, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil || info.Segs_in != c.segments {
		c.quiet = 0
		if err == nil {
			c.segments = info.Segs_in
		}
		return false
	}
	// Probes of a full window can be minutes apart, so quiet alone proves nothing.
	c.quiet++
	return c.quiet >= looks-1 && unanswered(info)
}
