// Package multihome listens and dials between hosts that each have several addresses, of which only
// some may work. Start at Addresses, Listen and Dialer.Dial.
package multihome

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/settings"
)

// maxAddresses is how many of a host's addresses are published.
const maxAddresses = 12

// Addresses returns the addresses of this host that others may use, each with its
// subnet. Loopback is among them only if nothing else is.
func Addresses(allowed settings.Interfaces) ([]netip.Prefix, error) {
	all, err := allowedAddresses(allowed)
	if err != nil {
		return nil, fmt.Errorf("list this host's addresses: %w", err)
	}
	outer := slices.DeleteFunc(slices.Clone(all), func(p netip.Prefix) bool { return p.Addr().IsLoopback() })
	if len(outer) > 0 {
		all = outer
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("this host has no address that the interfaces setting (%q) allows", allowed)
	}
	return all[:min(len(all), maxAddresses)], nil
}

func allowedAddresses(allowed settings.Interfaces) (found []netip.Prefix, err error) {
	add := func(name string, addrs []net.Addr) {
		for _, a := range addrs {
			// A link-local IPv6 address is useless without the other host's name for the interface.
			p, err := netip.ParsePrefix(a.String())
			if err == nil && (p.Addr().Is4() || !p.Addr().IsLinkLocalUnicast()) && allowed.Allow(name, p.Addr()) {
				found = append(found, p)
			}
		}
	}
	if allowed == "" { // one system call, rather than one for each interface
		addrs, err := net.InterfaceAddrs()
		add("any", addrs)
		return found, err
	}
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		addrs, err := i.Addrs()
		if err != nil {
			return nil, err
		}
		add(i.Name, addrs)
	}
	return found, err
}

// Listener is a bound socket. Package net would make a multipath one, and its probes of the kernel
// would take a tenth of MPI_Init's time.
type Listener struct {
	Port, FD int
}

// Listen listens on a free port of the range: at the one address, or at all if there are several.
func Listen(addresses []netip.Prefix, ports settings.Ports) (*Listener, error) {
	count := ports.Last - ports.First + 1
	start := rand.IntN(count) // so that the ranks of a host do not all try the same ones
	for i := range count {
		port := ports.First + (start+i)%count
		if l, err := bind(addresses, port, true); !errors.Is(err, unix.EADDRINUSE) || port == 0 {
			return l, err
		}
	}
	return nil, fmt.Errorf("every port from %d to %d is in use: widen the ports setting, since each rank of a host takes one", ports.First, ports.Last)
}

// Reserve binds a free port and does not listen on it, so the kernel refuses every connection to
// that port.
func Reserve(addresses []netip.Prefix) (*Listener, error) { return bind(addresses, 0, false) }

func bind(addresses []netip.Prefix, port int, listen bool) (*Listener, error) {
	at := addresses[0].Addr()
	if len(addresses) > 1 {
		at = netip.IPv4Unspecified()
		if slices.ContainsFunc(addresses, func(p netip.Prefix) bool { return p.Addr().Is6() }) {
			at = netip.IPv6Unspecified()
		}
	}
	address := netip.AddrPortFrom(at, uint16(port))
	fd, name, err := Socket(address)
	if err != nil {
		return nil, err
	}
	if at.Is6() {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0)
	}
	if listen {
		err = cmp.Or(err, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
	}
	err = cmp.Or(err, unix.Bind(fd, name))
	if listen && err == nil {
		err = unix.Listen(fd, math.MaxInt32) // the kernel lowers the backlog to its own limit
	}
	if err == nil {
		name, err = unix.Getsockname(fd)
	}
	if err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("at %v: %w", address, err)
	}
	switch name := name.(type) {
	case *unix.SockaddrInet4:
		port = name.Port
	case *unix.SockaddrInet6:
		port = name.Port
	}
	return &Listener{port, fd}, nil
}

// Socket returns a non-blocking TCP socket of an address's family, and the kernel's form of the address.
func Socket(a netip.AddrPort) (int, unix.Sockaddr, error) {
	family, name := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())})
	if a.Addr().Is4() {
		family, name = unix.AF_INET, &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	return fd, name, os.NewSyscallError("socket", err)
}

// Open hands the socket to package net.
func (l *Listener) Open() (net.Listener, error) {
	file := os.NewFile(uintptr(l.FD), "listener")
	defer file.Close()
	return net.FileListener(file)
}

// These limit how many connections can be open before they have authenticated, and for how long
// each.
const (
	MaxHandshakes    = 256
	HandshakeTimeout = 10 * time.Second
)

// Serve calls handshake on its own goroutine for each accepted connection, until Accept fails.
func Serve(listener net.Listener, handshake func(net.Conn)) error {
	for slots := make(chan struct{}, MaxHandshakes); ; {
		slots <- struct{}{}
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer func() { <-slots }()
			handshake(conn)
		}()
	}
}

// Close closes a listener. It must not be called after Open.
func (l *Listener) Close() { unix.Close(l.FD) }
