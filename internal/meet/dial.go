package meet

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/reach"
)

// mostDials bounds the calls to a listener that drops each of them late.
const mostDials = 4

// dial calls a listener and runs exchange, all by the deadline, which may be zero. The listener's process may be busy or
// stopped for any time before that, but its host must keep answering. A listener drops a caller whose proof takes
// longer than reach.GreetingLimit, as it does if either process is stopped, so such a call is made again.
func (s Site) dial(a Address, deadline time.Time, exchange func(call) error) (c call, err error) {
	for range mostDials {
		began := time.Now()
		c, err = s.dialOnce(a, deadline)
		if err == nil {
			err = exchange(c)
			if err != nil {
				c.hangUp()
			}
		}
		if !dropped(err) || time.Since(began) < reach.GreetingLimit {
			break
		}
	}
	if err != nil {
		return call{}, err
	}
	_ = c.plain.SetDeadline(time.Time{}) // if it is closed, the next use says so
	limitSilence(c.plain, 0)             // it would also drop a peer that has only stopped reading
	return c, nil
}

// dropped reports whether an error says that the other end has closed the connection.
func dropped(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE)
}

// limitSilence has the kernel fail a TCP connection whose other host has not answered for so long, or with 0 lifts that limit.
// If the kernel refuses, its own longer limits hold.
func limitSilence(plain net.Conn, silence time.Duration) {
	conn, remote := plain.(*net.TCPConn)
	if !remote {
		return
	}
	if period := min(silence/6, time.Hour); period > 0 {
		_ = conn.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: period, Interval: period})
	}
	if socket, err := conn.SyscallConn(); err == nil {
		_ = socket.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(min(silence.Milliseconds(), math.MaxInt32)))
		})
	}
}

// dialOnce connects to a listener, and runs the proof.
func (s Site) dialOnce(a Address, deadline time.Time) (call, error) {
	greet := func(plain net.Conn) (call, error) {
		_ = plain.SetDeadline(deadline) // if it is closed, the next read says so
		limitSilence(plain, s.Settings.Silence)
		return s.greet(a.secret, plain, caller, callee)
	}
	switch {
	case a.host == s.Host:
		plain, err := dialUnix(a.socket(), deadline)
		if err != nil {
			return call{}, err
		}
		c, err := greet(plain)
		if err != nil {
			plain.Close()
		}
		return c, err
	case a.port == 0 || !s.networked():
		return call{}, errors.New("that takes TCP, and one of the two has no network, or has only sm in the transports setting")
	}
	ctx := context.Background()
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	dialer := reach.Dialer{Limit: s.Settings.Silence}
	dialer.Own, _ = reach.Addresses(s.Settings.Interfaces) // they only order the attempts
	conn, err := dialer.Dial(ctx, a.ips, a.port, func(plain *net.TCPConn) (net.Conn, error) { return greet(plain) })
	if err != nil {
		return call{}, err
	}
	return conn.(call), nil
}

// dialUnix waits for room in the listener's backlog, where package net would fail.
func dialUnix(name string, deadline time.Time) (net.Conn, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	file := os.NewFile(uintptr(fd), "call")
	defer file.Close()
	if !deadline.IsZero() {
		err = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, new(unix.NsecToTimeval(int64(max(time.Until(deadline), time.Millisecond)))))
	}
	for again := err == nil; again; again = errors.Is(err, unix.EINTR) {
		err = unix.Connect(fd, &unix.SockaddrUnix{Name: name})
	}
	if err != nil {
		return nil, err
	}
	return net.FileConn(file)
}

// after returns the deadline for a limit, which is 0 for none.
func after(limit time.Duration) time.Time {
	if limit == 0 {
		return time.Time{}
	}
	return time.Now().Add(limit)
}
