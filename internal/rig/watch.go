package rig

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Dial connects from the host.
func (h *Host) Dial(to netip.AddrPort) (conn net.Conn, err error) {
	err = h.within(func() error {
		conn, err = net.DialTimeout("tcp", to.String(), Deadline)
		return err
	}, "net")
	return conn, err
}

// Listeners returns where the host listens for TCP or UDP, but for sshd's port.
func (h *Host) Listeners() (all []netip.AddrPort) {
	h.cluster.t.Helper()
	for line := range strings.Lines(h.Output("ss", "--no-header", "--listening", "--numeric", "--tcp", "--udp", "sport != 22")) {
		at, err := netip.ParseAddrPort(strings.Replace(strings.Fields(line)[4], "*", "[::]", 1))
		h.cluster.check(err)
		all = append(all, at)
	}
	return all
}

// Sent returns the bytes that all hosts have sent on a network, with the packets' headers.
func (c *Cluster) Sent(n Network) (total int) {
	c.t.Helper()
	for _, h := range c.Hosts {
		count, err := os.ReadFile(h.path(fmt.Sprintf("/sys/class/net/%s/statistics/tx_bytes", n)))
		c.check(err)
		sent, err := strconv.Atoi(strings.TrimSpace(string(count)))
		c.check(err)
		total += sent
	}
	return total
}

// Capture returns the packets that pass any of the host's interfaces while f runs, end to end.
// They wait in the kernel until then, and the test fails if any was lost.
func (h *Host) Capture(f func()) (packets []byte) {
	c := h.cluster
	c.t.Helper()
	var socket int
	c.check(h.within(func() (err error) {
		socket, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, int(everyProtocol))
		return err
	}, "net"))
	defer unix.Close(socket)
	c.check(unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 256<<20))
	f()
	counts, err := unix.GetsockoptTpacketStats(socket, unix.SOL_PACKET, unix.PACKET_STATISTICS)
	c.check(err)
	if counts.Drops > 0 {
		c.t.Fatalf("the capture on %s lost %d packets", h.Name, counts.Drops)
	}
	packet := make([]byte, 1<<17)
	for range counts.Packets {
		n, err := unix.Read(socket, packet)
		c.check(err)
		packets = append(packets, packet[:n]...)
	}
	return packets
}
