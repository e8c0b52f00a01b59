package dynamic

import (
	"cmp"
	"io"
	"time"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// OpenPort returns the name of a new port.
func (d *Process) OpenPort() (string, error) {
	peers, err := d.open()
	var opened *port
	if err == nil {
		opened, err = peers.openPort(true)
	}
	if err != nil {
		return "", fault.New(fault.Port, "cannot open one: %v", err)
	}
	d.ports.Store(opened.Name, opened)
	return opened.Name, nil
}

func notOpen() error {
	return fault.New(fault.Port, "the name is not that of a port which this process has opened, and not closed")
}

// ClosePort closes a port. The communicators that were made through it go on.
func (d *Process) ClosePort(name string) error {
	opened, found := d.ports.LoadAndDelete(name)
	if !found {
		return notOpen()
	}
	opened.(*port).Close()
	return nil
}

// Accept returns an intercommunicator with the next group that calls Connect. Only the root's port name and timeout
// count. The timeout is the text of the info key, or "".
func (d *Process) Accept(c *core.Comm, name, timeout string, root int, caller uintptr) (*core.Comm, error) {
	return d.handshakeOver(c, root, fault.Port, caller, func() (io.ReadWriteCloser, error) {
		opened, found := d.ports.Load(name)
		if !found {
			return nil, notOpen()
		}
		limit, err := parseTimeout(timeout, 0)
		if err != nil {
			return nil, err
		}
		return opened.(*port).Accept(limit)
	})
}

// Connect returns an intercommunicator with a group that calls Accept on the port. Its arguments are as in Accept.
func (d *Process) Connect(c *core.Comm, name, timeout string, root int, caller uintptr) (*core.Comm, error) {
	return d.handshakeOver(c, root, fault.Port, caller, func() (io.ReadWriteCloser, error) {
		limit, err := parseTimeout(timeout, d.p.Settings.ConnectTimeout)
		if err != nil {
			return nil, err
		}
		return d.peers.connect(name, limit)
	})
}

func parseTimeout(text string, otherwise time.Duration) (time.Duration, error) {
	if text == "" {
		return otherwise, nil
	}
	limit, err := settings.ParseTime(text)
	if err != nil {
		return 0, fault.New(fault.InfoValue, "timeout is %q: %v", text, err)
	}
	return limit, nil
}

// JoinSocket returns an intercommunicator with the process at the other end of a socket, which calls it too.
func (d *Process) JoinSocket(fd int, caller uintptr) (*core.Comm, error) {
	if err := programSocket(fd).check(); err != nil {
		return nil, fault.New(fault.Arg, "fd is %d: %v", fd, err)
	}
	self := d.p.NewSelf()
	defer self.Release()
	return d.handshakeOver(self, 0, fault.Other, caller, func() (io.ReadWriteCloser, error) { return programSocket(fd), nil })
}

// handshakeOver runs a handshake over a stream, which the root gets from open. That may block without limit, and the
// engine makes progress meanwhile. class is given to a failure that has none.
func (d *Process) handshakeOver(c *core.Comm, root int, class fault.Class, caller uintptr, open func() (io.ReadWriteCloser, error)) (*core.Comm, error) {
	if err := cmp.Or(c.NeedIntra(), c.CheckRoot(root)); err != nil {
		return nil, err
	}
	var conn io.ReadWriteCloser
	exchange := func(ours []byte) (theirs []byte, err error) {
		if _, err := d.open(); err != nil {
			return nil, err
		}
		err = d.p.Engine.Net.Await(func() (err error) {
			if conn == nil {
				conn, err = open()
			}
			if err == nil {
				theirs, err = exchangeBytes(conn, ours)
			}
			return err
		})
		return theirs, err
	}
	h := handshake{d: d, comm: c, leader: root, exchange: exchange, class: class, caller: caller}
	made, err := h.run()
	if conn != nil {
		go conn.Close() // TLS writes as it closes, and on the program's thread that could raise SIGPIPE
	}
	return made, err
}
