package rig

import (
	"encoding/binary"
	"errors"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// offloadHeader comes before each packet, and carries what veth has left undone: its checksum, and cutting it up.
const offloadHeader = 10

type delayed struct {
	packet []byte
	due    time.Time
}

// Delay replaces a network's switch with one that holds every packet back. Many kernels lack netem.
func (c *Cluster) Delay(n Network, by time.Duration) {
	c.t.Helper()
	ports := make([]*os.File, len(c.Hosts))
	for i, h := range c.Hosts {
		c.check(c.hub.within(func() (err error) { ports[i], err = tap(h.port(n)); return err }, "net"))
		c.t.Cleanup(func() { ports[i].Close() })
		h.Cut(n)
	}
	for _, from := range ports {
		queue := make(chan delayed, 1<<12)
		go func() {
			defer close(queue)
			for buffer := make([]byte, 1<<17); ; {
				size, err := from.Read(buffer)
				if err != nil {
					return
				}
				queue <- delayed{slices.Clone(buffer[:size]), time.Now().Add(by)}
			}
		}()
		go func() {
			for d := range queue {
				time.Sleep(time.Until(d.due))
				to := net.HardwareAddr(d.packet[offloadHeader:][:6]).String()
				if i := slices.IndexFunc(c.Hosts, func(h *Host) bool { return h.hardware(n) == to }); i >= 0 {
					_, _ = ports[i].Write(d.packet) // a switch may drop a packet
				}
			}
		}()
	}
}

// tap opens an interface for whole packets.
func tap(name string) (*os.File, error) {
	link, err := net.InterfaceByName(name)
	if err != nil {
		return nil, err
	}
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(socket), name), errors.Join(
		unix.SetsockoptInt(socket, unix.SOL_PACKET, unix.PACKET_VNET_HDR, 1),
		unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 16<<20),
		unix.Bind(socket, &unix.SockaddrLinklayer{Protocol: everyProtocol, Ifindex: link.Index}))
}

var everyProtocol = binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
