package tcp

import (
	"errors"
	"io"
	"net"
	"time"

	"github.com/tutti-mpi/tutti/internal/secure"
)

var errSpare = errors.New("the two ranks have another connection")

// greet keeps the connection, or returns an error.
func (e *Endpoint) greet(plain *net.TCPConn, peer int, limit time.Duration) (net.Conn, error) {
	if limit > 0 {
		_ = plain.SetDeadline(time.Now().Add(limit)) // if it is closed, the next read says so
	}
	conn, peer, err := e.secret.Greet(plain, secure.Greeting{Self: e.Rank, Peer: peer, TLS: e.Settings.TLS})
	if err != nil {
		return nil, err
	}
	if peer < 0 || peer >= e.Size || peer == e.Rank {
		return nil, secure.ErrStranger
	}
	if peer > e.Rank {
		err = e.giveVerdict(conn, peer)
	} else {
		err = e.hearVerdict(conn, peer)
	}
	if err != nil {
		return nil, err
	}
	if err := e.Keep(peer, plain, conn); err != nil {
		e.owner.Sever(peer, err)
	}
	return conn, nil
}

// The higher rank first says that it is ready, and will wait however long the verdict takes.
const ready, spare, chosen = 0, 0, 1

func (e *Endpoint) giveVerdict(conn net.Conn, peer int) error {
	if _, err := io.ReadFull(conn, make([]byte, 1)); err != nil {
		return err
	}
	// A write that fails changes nothing: if the connection is chosen, its owner finds it broken.
	_ = conn.SetDeadline(time.Time{})
	if !e.choose(peer) {
		_, _ = conn.Write([]byte{spare})
		return errSpare
	}
	_, _ = conn.Write([]byte{chosen})
	return nil
}

func (e *Endpoint) hearVerdict(conn net.Conn, peer int) error {
	_ = conn.SetDeadline(time.Time{})
	word := []byte{ready}
	if _, err := conn.Write(word); err != nil {
		return err
	}
	if _, err := io.ReadFull(conn, word); err != nil {
		return err
	}
	if word[0] != chosen || !e.choose(peer) {
		return errSpare
	}
	return nil
}

// choose reports whether the peer had no connection until now.
func (e *Endpoint) choose(peer int) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	had := e.chosen[peer]
	e.chosen[peer] = true
	return !had
}

func (e *Endpoint) has(peer int) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.chosen[peer]
}
