package core

import (
	"cmp"
	"io"
	"time"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/meet"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// OpenPort returns the name of a new port.
func (p *Process) OpenPort() (string, error) {
	guests, err := p.openOutside()
	var port *meet.Port
	if err == nil {
		port, err = guests.OpenPort(true)
	}
	if err != nil {
		return "", fault.New(fault.Port, "cannot open one: %v", err)
	}
	p.outside.ports.Store(port.Name, port)
	return port.Name, nil
}

func notOpen() error {
	return fault.New(fault.Port, "the name is not that of a port which this process has opened, and not closed")
}

// ClosePort closes one. The communicators that were made through it go on.
func (p *Process) ClosePort(name string) error {
	port, open := p.outside.ports.LoadAndDelete(name)
	if !open {
		return notOpen()
	}
	port.(*meet.Port).Close()
	return nil
}

// Accept returns an intercommunicator with the next group that calls Connect. Only the root's port
// counts, and its timeout, which is a hint's text or "".
func (c *Comm) Accept(name, timeout string, root int, caller uintptr) (*Comm, error) {
	return c.meetThrough(root, fault.Port, caller, func() (io.ReadWriteCloser, error) {
		port, open := c.p.outside.ports.Load(name)
		if !open {
			return nil, notOpen()
		}
		limit, err := limitOf(timeout, 0)
		if err != nil {
			return nil, err
		}
		return port.(*meet.Port).Accept(limit)
	})
}

// Connect is the other side of Accept.
func (c *Comm) Connect(name, timeout string, root int, caller uintptr) (*Comm, error) {
	return c.meetThrough(root, fault.Port, caller, func() (io.ReadWriteCloser, error) {
		limit, err := limitOf(timeout, c.p.Settings.ConnectTimeout)
		if err != nil {
			return nil, err
		}
		return c.p.outside.guests.Connect(name, limit)
	})
}

func limitOf(hint string, otherwise time.Duration) (time.Duration, error) {
	if hint == "" {
		return otherwise, nil
	}
	limit, err := settings.ParseTime(hint)
	if err != nil {
		return 0, fault.New(fault.InfoValue, "timeout is %q: %v", hint, err)
	}
	return limit, nil
}

// JoinSocket returns an intercommunicator with the process at the other end of a socket, which calls it too.
func (p *Process) JoinSocket(fd int, caller uintptr) (*Comm, error) {
	if err := meet.Socket(fd).Check(); err != nil {
		return nil, fault.New(fault.Arg, "fd is %d: %v", fd, err)
	}
	self := p.newComm(p.newContext(), p.selfGroup())
	defer self.Release()
	return self.meetThrough(0, fault.Other, caller, func() (io.ReadWriteCloser, error) { return meet.Socket(fd), nil })
}

func (c *Comm) checkRoot(root int) error {
	if root < 0 || root >= c.Size() {
		return cmp.Or(c.NeedIntra(), c.badRoot(root))
	}
	return c.NeedIntra()
}

// meetThrough holds a meeting over a connection, which the root opens. That may take for ever.
func (c *Comm) meetThrough(root int, class fault.Class, caller uintptr, open func() (io.ReadWriteCloser, error)) (*Comm, error) {
	if err := c.checkRoot(root); err != nil {
		return nil, err
	}
	var conn io.ReadWriteCloser
	m := meeting{Comm: c, leader: root, class: class, caller: caller, swap: func(ours []byte) (theirs []byte, err error) {
		if _, err := c.p.openOutside(); err != nil {
			return nil, err
		}
		err = c.p.Engine.Net.Await(func() (err error) {
			if conn == nil {
				conn, err = open()
				if err != nil {
					return err
				}
			}
			theirs, err = meet.Swap(conn, ours)
			return err
		})
		return theirs, err
	}}
	made, err := m.hold()
	if conn != nil {
		go conn.Close() // TLS writes a last word, and on the program's thread that could raise SIGPIPE
	}
	return made, err
}
