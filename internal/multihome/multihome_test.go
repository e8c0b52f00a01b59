package multihome

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/settings"
)

func addresses(texts ...string) (all []netip.Addr) {
	for _, text := range texts {
		all = append(all, netip.MustParseAddr(text))
	}
	return all
}

func TestOrder(t *testing.T) {
	var d Dialer
	for _, own := range []string{"172.17.0.1/16", "10.0.0.1/24", "fd00::1/64"} {
		d.Own = append(d.Own, netip.MustParsePrefix(own))
	}
	theirs := addresses("172.17.0.1", "192.168.5.2", "10.0.0.2", "fd00::2")
	if got := d.Order(theirs); !slices.Equal(got, addresses("10.0.0.2", "fd00::2", "192.168.5.2", "172.17.0.1")) {
		t.Errorf("at first: %v", got)
	}
	d.worked.Store(new(netip.MustParseAddr("fd00::7")))
	if got := d.Order(theirs); got[0] != theirs[3] {
		t.Errorf("once IPv6 has worked: %v", got)
	}
}

// listen listens on one loopback address.
func listen(t *testing.T, address string, port int) int {
	l, err := Listen([]netip.Prefix{netip.MustParsePrefix(address + "/8")}, settings.Ports{First: port, Last: port})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l.Port
}

func TestDial(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	port := listen(t, "127.0.0.2", 0)
	listen(t, "127.0.0.3", port)
	listen(t, "127.0.0.4", port)
	handshake := func(conn *net.TCPConn) (net.Conn, error) {
		switch conn.RemoteAddr().(*net.TCPAddr).IP.String() {
		case "127.0.0.2": // something that never answers
			_, err := io.ReadAll(conn)
			return nil, err
		case "127.0.0.3":
			return nil, errors.New("another job")
		}
		return conn, nil
	}
	var d Dialer
	conn, err := d.Dial(ctx, addresses("127.0.0.5", "127.0.0.2", "127.0.0.3", "127.0.0.4"), port, handshake)
	if err != nil || conn.RemoteAddr().String() != fmt.Sprint("127.0.0.4:", port) {
		t.Fatalf("got %v, %v", conn, err)
	}
	conn.Close()

	_, err = d.Dial(ctx, addresses("127.0.0.5", "127.0.0.3"), port, handshake)
	want := fmt.Sprintf("tried 127.0.0.5:%[1]d (connect: connection refused), 127.0.0.3:%[1]d (another job)", port)
	if err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestAddresses(t *testing.T) {
	if got, err := Addresses("127.0.0.0/8"); err != nil || len(got) != 1 || !got[0].Addr().IsLoopback() {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := Addresses("absent0"); err == nil {
		t.Errorf("got %v", got)
	}
}
