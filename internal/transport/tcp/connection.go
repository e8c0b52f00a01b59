package tcp

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// connection is one that has been handed over.
type connection struct {
	peer    int
	socket  int // the TCP socket
	engine  int // what the owner has: the same, or under TLS a local socket
	carried []io.Closer

	segments uint32 // that had come at the last look
	quiet    int    // looks since that changed
}

// Keep hands a connection to the owner: conn, which is the stream socket plain or TLS over that.
// It takes the socket out of Go's poller, which would otherwise wake for every packet.
func (e *Endpoint) Keep(peer int, plain, conn net.Conn) (err error) {
	silence := e.Settings.Silence
	// The kernel only probes. It would take a peer that has stopped reading for one that is gone, so watch decides.
	if remote, ok := plain.(*net.TCPConn); ok {
		if err := probe(remote, silence, 0); err != nil {
			return err
		}
	}
	c := &connection{peer: peer}
	if c.socket, err = duplicate(plain.(syscall.Conn)); err != nil {
		return err
	}
	if c.engine = c.socket; conn != plain {
		err = c.relay(conn)
	} else {
		plain.Close()
	}
	e.mu.Lock()
	if err = cmp.Or(err, e.ctx.Err()); err == nil {
		e.kept = append(e.kept, c)
	}
	e.mu.Unlock()
	if err != nil {
		c.close()
		return err
	}
	e.owner.UseSocket(peer, c.engine)
	if silence > 0 {
		e.watching.Do(func() { go e.watch(silence) })
	}
	return nil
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

// probe has the kernel send to an idle connection several times within span, and
// drop it once nothing has been acknowledged for limit. Either may be 0 for never.
func probe(conn *net.TCPConn, span, limit time.Duration) error {
	span = min(span, time.Hour) // the kernel takes no more than 9
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) {
		err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(min(limit, time.Hour).Milliseconds()))
	})
	return cmp.Or(closed, err, conn.SetKeepAliveConfig(net.KeepAliveConfig{Enable: span > 0, Idle: span / 3, Interval: span / 6, Count: 127}))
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
	if unix.Close(c.socket); c.engine != c.socket {
		unix.Close(c.engine)
	}
}

// looks is how often a connection is looked at within the limit on silence.
const looks = 8

// watch severs the connections whose other host does not answer. That is the kernel's
// job there, so a rank that computes, or is stopped in a debugger, is not silent.
func (e *Endpoint) watch(silence time.Duration) {
	ticker := time.NewTicker(silence / looks)
	defer ticker.Stop()
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-ticker.C:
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
		if c.quiet = 0; err == nil {
			c.segments = info.Segs_in
		}
		return false
	}
	// Probes of a full window can be minutes apart, so quiet alone proves nothing.
	c.quiet++
	return c.quiet >= looks-1 && max(info.Probes, info.Retransmits) >= 2
}
