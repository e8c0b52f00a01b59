package meet

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/tutti-mpi/tutti/internal/reach"
	"github.com/tutti-mpi/tutti/internal/secure"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Site is where a process is, and how it may reach others.
type Site struct {
	Host     uint64 // not 0, and the same for the processes that can reach one another's Unix sockets
	Settings settings.Values
}

// networked reports whether the process may reach other hosts. A fabric is set up for one world, so TCP stands in for it.
func (s Site) networked() bool { return s.Settings.Transports.Has(settings.TCP | settings.Fabric) }

// call is a connection whose ends have proved themselves.
type call struct {
	net.Conn
	plain net.Conn // the same, without TLS
}

// hangUp does not wait to say goodbye, as TLS would.
func (c call) hangUp() { c.plain.Close() }

// The two ends of a call, for the greeting.
const callee, caller = 0, 1

func (s Site) greet(secret secure.Secret, plain net.Conn, self, peer int) (call, error) {
	_, remote := plain.(*net.TCPConn)
	conn, _, err := secret.Greet(plain, secure.Greeting{Self: self, Peer: peer, TLS: remote && s.Settings.TLS})
	if errors.Is(err, secure.ErrMismatch) {
		err = errors.New("it" + strings.TrimPrefix(err.Error(), secure.ErrMismatch.Error()+", but"))
	} else if errors.Is(err, secure.ErrStranger) {
		err = errors.New("what listens there does not know the name's secret")
	}
	return call{conn, plain}, err
}

// listen answers calls from this host, and if far is set from others, until ctx ends.
// A listener that is out of descriptors closes, so its callers are refused, and tells stopped why.
func (s Site) listen(ctx context.Context, far bool, answer func(call), stopped func(why error)) (a Address, err error) {
	a.secret = secure.NewSecret()
	serve := func(l net.Listener) {
		context.AfterFunc(ctx, func() { l.Close() })
		go func() {
			defer l.Close()
			stopped(reach.Serve(l, func(plain net.Conn) {
				_ = plain.SetDeadline(time.Now().Add(reach.GreetingLimit)) // if it is closed, the next read says so
				if c, err := s.greet(a.secret, plain, callee, secure.Anyone); err != nil {
					plain.Close()
				} else {
					_ = plain.SetDeadline(time.Time{})
					go answer(c)
				}
			}))
		}()
	}
	near := !s.Settings.Transports.Has(settings.TCP) || s.Settings.Transports.Has(settings.SharedMemory)
	if near {
		l, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: a.socket()})
		if err != nil {
			return a, err
		}
		a.host = s.Host
		serve(l)
	}
	if !s.networked() || near && !far {
		return a, nil
	}
	own := []netip.Prefix{netip.PrefixFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 8)}
	if far {
		own, err = reach.Addresses(s.Settings.Interfaces)
		if err != nil && near && s.Settings.Interfaces == "" {
			return a, nil // the host has no network at all
		} else if err != nil {
			return a, err
		}
	}
	bound, err := reach.Listen(own, s.Settings.Ports)
	if err != nil {
		return a, err
	}
	l, err := bound.Open()
	if err != nil {
		return a, err
	}
	a.port = bound.Port
	for _, p := range own {
		a.ips = append(a.ips, p.Addr())
	}
	serve(l)
	return a, nil
}
