package multihome

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Stagger is the delay between dialing one address and the next.
const Stagger = 100 * time.Millisecond

// Dialer connects to other hosts. Goroutines may share one.
type Dialer struct {
	Own []netip.Prefix // this host's addresses
	// Limit bounds the wait for an address that does not answer at all. With 0, the kernel's limit
	// applies.
	Limit time.Duration

	worked atomic.Pointer[netip.Addr] // the last address that worked
}

// Attempt is the outcome of dialing one address.
type Attempt struct {
	Address netip.AddrPort
	Err     error // nil while there is no answer
}

// Tried is the error of a dial that failed at every address.
type Tried []Attempt

func (t Tried) Error() string {
	var lines []string
	for _, a := range t {
		why := "no answer"
		if e, ok := errors.AsType[*net.OpError](a.Err); ok && !e.Timeout() {
			why = e.Err.Error()
		} else if !ok && a.Err != nil {
			why = a.Err.Error()
		}
		lines = append(lines, fmt.Sprintf("%v (%s)", a.Address, why))
	}
	return "tried " + strings.Join(lines, ", ")
}

// Unwrap returns the attempts' errors.
func (t Tried) Unwrap() (errs []error) {
	for _, a := range t {
		if a.Err != nil {
			errs = append(errs, a.Err)
		}
	}
	return errs
}

// Dial tries the addresses in parallel, likeliest first. It calls handshake on each connection,
// possibly concurrently, and returns the first successful result. Its error is a Tried.
func (d *Dialer) Dial(ctx context.Context, addresses []netip.Addr, port int, handshake func(*net.TCPConn) (net.Conn, error)) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var attempts sync.WaitGroup
	var first atomic.Pointer[net.Conn]
	tried, failed := make(Tried, len(addresses)), make(chan struct{}, len(addresses))
	for i, a := range d.Order(addresses) {
		tried[i].Address = netip.AddrPortFrom(a, uint16(port))
		attempts.Go(func() {
			switch conn, err := d.attempt(ctx, tried[i].Address, handshake); {
			case err != nil:
				tried[i].Err = err
				failed <- struct{}{}
			case first.CompareAndSwap(nil, &conn):
				d.Worked(a)
				cancel() // which ends the other attempts at once
			default:
				conn.Close()
			}
		})
		select {
		case <-failed:
		case <-time.After(Stagger):
		case <-ctx.Done():
		}
	}
	attempts.Wait()
	if conn := first.Load(); conn != nil {
		return *conn, nil
	}
	return nil, tried
}

func (d *Dialer) attempt(ctx context.Context, address netip.AddrPort, handshake func(*net.TCPConn) (net.Conn, error)) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: d.Limit}).DialTCP(ctx, "tcp", netip.AddrPort{}, address)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	ready, err := handshake(conn)
	if !stop() {
		return nil, cmp.Or(err, ctx.Err())
	}
	if err != nil {
		conn.Close()
	}
	return ready, err
}

// Worked records an address at which a host has been reached.
func (d *Dialer) Worked(a netip.Addr) { d.worked.Store(&a) }

// Order sorts a host's addresses, likeliest first: those in the subnet that worked last, then those
// in any of this host's subnets, then the others, and last those that this host has too, as with a
// docker0 on both.
func (d *Dialer) Order(addresses []netip.Addr) []netip.Addr {
	worked := d.worked.Load()
	cost := func(a netip.Addr) int {
		lowest := 2
		for _, own := range d.Own {
			switch {
			case own.Addr() == a:
				return 3
			case own.Contains(a) && worked != nil && own.Contains(*worked):
				lowest = 0
			case own.Contains(a):
				lowest = min(lowest, 1)
			}
		}
		return lowest
	}
	return slices.SortedStableFunc(slices.Values(addresses), func(a, b netip.Addr) int { return cost(a) - cost(b) })
}

// Dropped reports whether an error says that the other end has closed the connection.
func Dropped(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE)
}
