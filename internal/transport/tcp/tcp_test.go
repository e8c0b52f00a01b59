package tcp

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/secure"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// owner passes on the descriptors that it is given.
type owner struct {
	t   *testing.T
	fds chan int
}

func (o owner) UseSocket(_, fd int)       { o.fds <- fd }
func (o owner) Sever(peer int, why error) { o.t.Errorf("rank %d: %v", peer, why) }

var loopback = netip.MustParsePrefix("127.0.0.1/8")

func serve(t *testing.T, rank int, secret secure.Secret, encrypted bool) (*Endpoint, owner) {
	values := settings.Defaults()
	values.TLS = encrypted
	e, err := Listen(Config{Rank: rank, Size: 2, Own: []netip.Prefix{loopback}, Settings: values})
	if err != nil {
		t.Fatal(err)
	}
	o := owner{t, make(chan int, 8)}
	e.Serve(secret, o, func(err error) { t.Error(err) })
	return e, o
}

func (o owner) socket() int {
	select {
	case fd := <-o.fds:
		return fd
	case <-time.After(time.Minute):
		o.t.Fatal("no connection came")
		return -1
	}
}

func TestRanksThatDialAtOnceKeepOneConnection(t *testing.T) {
	for round := range 100 {
		secret, encrypted := secure.NewSecret(), round%10 == 0
		a, ownerA := serve(t, 0, secret, encrypted)
		b, ownerB := serve(t, 1, secret, encrypted)
		stranger, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(a.Port()))
		if err != nil {
			t.Fatal(err)
		}
		var dials sync.WaitGroup
		for _, pair := range [][2]*Endpoint{{a, b}, {b, a}, {a, b}, {b, a}} {
			dials.Go(func() {
				if err := pair[0].Dial(pair[1].Rank, []netip.Addr{loopback.Addr()}, pair[1].Port(), func(error) {}); err != nil {
					t.Error(err)
				}
			})
		}
		dials.Wait()
		from, to, got := ownerA.socket(), ownerB.socket(), []byte{0}
		_, writeErr := unix.Write(from, []byte{42})
		for ready := 0; ready < 1 && writeErr == nil; {
			if ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(to), Events: unix.POLLIN}}, 60e3); ready == 0 {
				t.Fatal("the byte did not come")
			}
		}
		_, readErr := unix.Read(to, got)
		if err := errors.Join(writeErr, readErr); err != nil || got[0] != 42 || len(ownerA.fds)+len(ownerB.fds) > 0 {
			t.Fatalf("got %v, %v, and %d spare connections", got, err, len(ownerA.fds)+len(ownerB.fds))
		}
		stranger.Close()
		a.Close()
		b.Close()
	}
}

func TestAnotherJobIsRefused(t *testing.T) {
	a, ownerA := serve(t, 0, secure.NewSecret(), false)
	b, ownerB := serve(t, 1, secure.NewSecret(), false)
	defer a.Close()
	defer b.Close()
	err := a.Dial(1, []netip.Addr{loopback.Addr()}, b.Port(), func(error) {})
	if !errors.Is(err, secure.ErrStranger) || len(ownerA.fds)+len(ownerB.fds) > 0 {
		t.Errorf("got %v", err)
	}
}
