package launch

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tutti-mpi/tutti/internal/launch/hosts"
)

// lookupsEnd bounds all look-ups together. A name that is not resolved in time is left to ssh.
var lookupsEnd = sync.OnceValue(func() time.Time { return time.Now().Add(2 * time.Second) })

// hostsFile resolves names without a name server.
var hostsFile = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }}

// isHome reports whether a host is this machine, for this user. It does not need the
// machine's own name to resolve, and asks DNS only about names that are nearly that.
func isHome(h hosts.Host, getenv func(string) string) bool {
	if h.User != "" && h.User != getenv("USER") {
		return false
	}
	if addr, err := netip.ParseAddr(h.Name); err == nil {
		return isOwn(addr)
	}
	self, _ := os.Hostname()
	name, self := strings.ToLower(h.Name), strings.ToLower(self)
	short, _, _ := strings.Cut(self, ".")
	if slices.Contains([]string{"localhost", self, short, strings.ToLower(getenv("SLURMD_NODENAME"))}, name) {
		return true
	}
	resolver := hostsFile
	if strings.HasPrefix(name, short+".") || strings.HasPrefix(name, short+"-") { // as in n1.example.org and n1-ib
		resolver = net.DefaultResolver
	}
	ctx, cancel := context.WithDeadline(context.Background(), lookupsEnd())
	defer cancel()
	addrs, _ := resolver.LookupNetIP(ctx, "ip", name)
	return slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return addr.IsLoopback() || isOwn(addr) })
}

func isOwn(addr netip.Addr) bool {
	return slices.ContainsFunc(ownAddresses(), func(own net.Addr) bool {
		subnet, ok := own.(*net.IPNet)
		return ok && subnet.IP.Equal(addr.AsSlice())
	})
}

var ownAddresses = sync.OnceValue(func() []net.Addr {
	addrs, _ := net.InterfaceAddrs()
	return append(addrs, &net.IPNet{IP: net.IPv4(127, 0, 0, 1)}, &net.IPNet{IP: net.IPv6loopback}) // even if lo is down
})
