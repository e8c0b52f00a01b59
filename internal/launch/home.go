package launch

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tutti-mpi/tutti/internal/hosts"
)

const lookupLimit = 2 * time.Second

// isHome reports whether a host is this machine, for this user. It does not need
// the machine's own name to resolve, and looks up only names that are nearly that.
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
	if !strings.HasPrefix(name, short+".") && !strings.HasPrefix(name, short+"-") { // as in n1.example.org and n1-ib
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupLimit)
	defer cancel()
	addrs, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name) // a name that does not resolve is left to ssh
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
