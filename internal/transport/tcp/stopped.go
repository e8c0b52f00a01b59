package tcp

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/secure"
)

// response is what dialing one of a peer's addresses shows.
type response int

const (
	nothing response = iota
	hostAnswers
	rankAnswers
)

// Stopped reports whether a peer's host answers and the peer itself does not. It
// takes up to three times the limit, and leaves no connection.
func (e *Endpoint) Stopped(t Target, limit time.Duration) bool {
	addresses := slices.DeleteFunc(slices.Clone(t.Addresses), func(a netip.Addr) bool { return e.ambiguous(t, a) })
	responses := make(chan response, len(addresses))
	for _, a := range addresses {
		go func() { responses <- e.ping(t, a, limit) }()
	}
	best := nothing
	for range addresses {
		best = max(best, <-responses)
	}
	return best == hostAnswers
}

func (e *Endpoint) ping(t Target, at netip.Addr, limit time.Duration) response {
	dial := func(port int) (*net.TCPConn, error) {
		return (&net.Dialer{Timeout: limit}).DialTCP(e.ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(at, uint16(port)))
	}
	conn, err := dial(t.Port)
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() { // its listen queue may be full
		conn, err = dial(t.ProbePort)
		if errors.Is(err, unix.ECONNREFUSED) {
			return hostAnswers
		} else if err == nil {
			conn.Close()
		}
		return nothing
	}
	if err != nil {
		return nothing
	}
	defer conn.Close()
	_, hello := e.secret.Begin(secure.Params{Self: e.Rank, Peer: t.Peer})
	_ = conn.SetDeadline(time.Now().Add(limit)) // if it is closed, the write says so
	if _, err = conn.Write(hello); err == nil {
		_, err = conn.Read(hello)
	}
	switch {
	case err == nil:
		return rankAnswers
	case errors.Is(err, os.ErrDeadlineExceeded):
		return hostAnswers
	}
	return nothing
}
