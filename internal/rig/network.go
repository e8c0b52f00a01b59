package rig

import (
	"fmt"
	"net/netip"
	"strings"
)

// Network is the name of each host's interface to a network.
type Network string

// The networks that a cluster can have.
const (
	Main  Network = "eth0"
	Data  Network = "data0"
	Lossy Network = "lossy0" // drops every packet, and does not say so

	Loopback Network = "lo" // for Sent alone; it carries all that a host sends to itself
)

var subnets = map[Network]int{Lossy: 1, Main: 2, Data: 3}

// Docker is the address of every host's docker0.
const Docker = "172.17.0.1"

func (c *Cluster) networks() (all []Network) {
	if c.config.Decoys {
		all = append(all, Lossy)
	}
	all = append(all, Main)
	if c.config.Data {
		all = append(all, Data)
	}
	return all
}

func (c *Cluster) prefixes(n Network, host int) []netip.Prefix {
	both := []netip.Prefix{
		netip.MustParsePrefix(fmt.Sprintf("10.77.%d.%d/24", subnets[n], host)),
		netip.MustParsePrefix(fmt.Sprintf("fd77:%d::%d/64", subnets[n], host)),
	}
	if c.config.IPv6Only {
		return both[1:]
	}
	return both
}

// Addresses returns the host's addresses on a network: IPv4 if it has that, then IPv6.
func (h *Host) Addresses(n Network) (all []netip.Addr) {
	for _, p := range h.cluster.prefixes(n, h.number) {
		all = append(all, p.Addr())
	}
	return all
}

func (h *Host) hardware(n Network) string {
	return fmt.Sprintf("02:77:00:00:%02x:%02x", subnets[n], h.number)
}

// port names the switch's end of the host's link.
func (h *Host) port(n Network) string { return h.Name + "-" + string(n) }

// ip runs lines of ip(8). It stays among the test's processes, so that it can name a host by that host's first process.
func (h *Host) ip(lines string) {
	h.cluster.t.Helper()
	command := []string{"ip", "-batch", h.cluster.write("ip", "%s", lines)}
	if r := h.start(command, "net", "mnt").Wait(Deadline); r.Status != 0 {
		h.cluster.t.Fatalf("ip on %s:\n%s%v", h.Name, lines, r)
	}
}

func (c *Cluster) buildNetworks() {
	var hub strings.Builder
	for _, n := range c.networks() {
		fmt.Fprintf(&hub, "link add %s up type bridge mcast_snooping 0\n", n)
	}
	c.hub.ip(hub.String())
	for _, h := range c.Hosts {
		h.ip("link set lo up\n")
		if c.config.Decoys {
			h.ip("link add docker0 up type bridge\naddress add " + Docker + "/16 dev docker0\n")
		}
		for _, n := range c.networks() {
			h.connect(n)
		}
	}
}

func (h *Host) connect(n Network) {
	c := h.cluster
	c.hub.ip(fmt.Sprintf("link add %s up master %s type veth peer name %[2]s address %s netns %d\n", h.port(n), n, h.hardware(n), h.init))
	if n == Lossy {
		h.Cut(n)
	}
	var lines strings.Builder
	fmt.Fprintf(&lines, "link set %s up\n", n)
	for _, p := range c.prefixes(n, h.number) {
		fmt.Fprintf(&lines, "address add %v dev %s\n", p, n)
	}
	// With its neighbours known for good, a host is not told by ARP that one has gone.
	for _, other := range c.Hosts {
		for _, a := range other.Addresses(n) {
			fmt.Fprintf(&lines, "neighbour add %v lladdr %s dev %s nud permanent\n", a, other.hardware(n), n)
		}
	}
	h.ip(lines.String())
}

// Cut makes the switch drop the host's packets on some networks, or on all. The host's links stay up.
func (h *Host) Cut(networks ...Network) {
	h.cluster.t.Helper()
	if len(networks) == 0 {
		networks = h.cluster.networks()
	}
	for _, n := range networks {
		h.cluster.hub.ip("link set " + h.port(n) + " nomaster\n")
	}
}

// CutFrom makes the switch drop the packets between two hosts, and no others. A cluster can have one such cut.
func (h *Host) CutFrom(other *Host) {
	h.cluster.t.Helper()
	for _, n := range h.cluster.networks() {
		for _, host := range []*Host{h, other} {
			h.cluster.hub.ip("link set " + host.port(n) + " type bridge_slave isolated on\n")
		}
	}
}
