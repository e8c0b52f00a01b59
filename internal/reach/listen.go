// Package reach finds a TCP path between two hosts that each have several addresses.
package reach

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"github.com/tutti-mpi/tutti/internal/settings"
)

// mostAddresses is how many of a host's addresses are offered to others.
const mostAddresses = 12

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
	return all[:min(len(all), mostAddresses)], nil
}

func allowedAddresses(allowed settings.Interfaces) (found []netip.Prefix, err error) {
	add := func(name string, addrs []net.Addr) {
		for _, a := range addrs {
			// An IPv6 address that is local to a link means nothing without the other host's name for that.
			p, err := netip.ParsePrefix(a.String())
			if err == nil && (p.Addr().Is4() || !p.Addr().IsLinkLocalUnicast()) && allowed.Allow(name, p.Addr()) {
				found = append(found, p)
			}
		}
	}
	if allowed == "" { // one question to the kernel, rather than one for each interface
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

// Listen listens on a free port of the range: at the one address, or at all if there are several.
func Listen(addresses []netip.Prefix, ports settings.Ports) (*net.TCPListener, error) {
	var at net.TCPAddr
	if len(addresses) == 1 {
		at.IP = addresses[0].Addr().AsSlice()
	}
	count := ports.Last - ports.First + 1
	start := rand.IntN(count) // so that the ranks of a host do not all try the same ones
	for i := range count {
		at.Port = ports.First + (start+i)%count
		if l, err := net.ListenTCP("tcp", &at); !errors.Is(err, syscall.EADDRINUSE) || at.Port == 0 {
			return l, err
		}
	}
	return nil, fmt.Errorf("every port from %d to %d is in use: widen the ports setting, since each rank of a host takes one", ports.First, ports.Last)
}
