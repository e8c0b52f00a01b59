package hosts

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
)

// lookupDeadline bounds all look-ups together. A name that is not resolved in time is left to ssh.
var lookupDeadline = sync.OnceValue(func() time.Time { return time.Now().Add(2 * time.Second) })

// etcHosts resolves names without a name server.
var etcHosts = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }}

// IsLocal reports whether the host is this machine, for this user. It does not need the
// machine's own name to resolve, and asks DNS only about names that are nearly that.
func (h Host) IsLocal(getenv func(string) string) bool {
	if h.User != "" && h.User != getenv("USER") {
		return false
	}
	if addr, err := netip.ParseAddr(h.Name); err == nil {
		return isOwnAddress(addr)
	}
	self, _ := os.Hostname()
	name, self := strings.ToLower(h.Name), strings.ToLower(self)
	short, _, _ := strings.Cut(self, ".")
	if slices.Contains([]string{"localhost", self, short, strings.ToLower(getenv("SLURMD_NODENAME"))}, name) {
		return true
	}
	resolver := etcHosts
	if strings.HasPrefix(name, short+".") || strings.HasPrefix(name, short+"-") { // as in n1.example.org and n1-ib
		resolver = net.DefaultResolver
	}
	ctx, cancel := context.WithDeadline(context.Background(), lookupDeadline())
	defer cancel()
	addrs, _ := resolver.LookupNetIP(ctx, "ip", name)
	return slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return addr.IsLoopback() || isOwnAddress(addr) })
}

func isOwnAddress(addr netip.Addr) bool {
	return slices.ContainsFunc(ownAddresses(), func(own net.Addr) bool {
		subnet, ok := own.(*net.IPNet)
		return ok && subnet.IP.Equal(addr.AsSlice())
	})
}

var ownAddresses = sync.OnceValue(func() []net.Addr {
	addrs, _ := net.InterfaceAddrs()
	return append(addrs, &net.IPNet{IP: net.IPv4(127, 0, 0, 1)}, &net.IPNet{IP: net.IPv6loopback}) // even if lo is down
})
