package meet

import (
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/transport/tcp"
)

// stalling returns the address of a relay to a TCP listener. It passes on nothing of its first
// call, as if the caller had been stopped, and closes that when the listener does.
func stalling(t *testing.T, to Address) Address {
	t.Helper()
	relay, err := net.ListenTCP("tcp", &net.TCPAddr{IP: to.ips[0].AsSlice()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { relay.Close() })
	target := netip.AddrPortFrom(to.ips[0], uint16(to.port)).String()
	go func() {
		for first := true; ; first = false {
			in, err := relay.Accept()
			if err != nil {
				return
			}
			if out, err := net.Dial("tcp", target); err == nil {
				if !first {
					go func() { _, _ = io.Copy(out, in) }()
				}
				_, _ = io.Copy(in, out)
				out.Close()
			}
			in.Close()
		}
	}()
	to.port = relay.Addr().(*net.TCPAddr).Port
	return to
}

func TestStalledCallerStillConnects(t *testing.T) {
	t.Parallel()
	port, err := siteOn(1).OpenPort(true)
	if err != nil {
		t.Fatal(err)
	}
	defer port.Close()
	go func() {
		if conn, err := port.Accept(0); err == nil {
			conn.Close()
		}
	}()
	address, _ := ParseAddress(port.Name)
	conn, err := siteOn(2).Connect(stalling(t, address).String(), 3*deadline)
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
}

// keptSockets is a tcp.Owner that passes its sockets on.
type keptSockets chan int

func (k keptSockets) UseSocket(_, fd int) { k <- fd }
func (keptSockets) Disconnect(int, error)      {}

func TestCallWaitsForAPeerThatIsSlowerThanTheSilenceSetting(t *testing.T) {
	t.Parallel()
	const silence = time.Second
	for _, host := range []uint64{1, 2} {
		address, err := siteOn(1).listen(t.Context(), true, func(c call) {
			defer c.hangUp()
			time.Sleep(3 * silence)
			_, _ = c.Write([]byte{0})
			_, _ = io.Copy(io.Discard, c)
		}, func(error) {})
		if err != nil {
			t.Fatal(err)
		}
		g, kept := &Guests{Site: siteOn(host)}, make(keptSockets, 1)
		g.sockets = tcp.NewKeeper(g.Settings, kept)
		g.Settings.Silence = silence
		if err := g.call(&guest{}, address.String()); err != nil {
			t.Fatalf("from host %d: %v", host, err)
		}
		// Over a Unix socket there is no such option.
		if limit, err := unix.GetsockoptInt(<-kept, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT); err == nil && limit != 0 {
			t.Errorf("the connection is dropped if its peer reads nothing for %d ms", limit)
		}
		g.sockets.Drop(0)
	}
}
