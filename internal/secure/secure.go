// Package secure lets the two ends of a connection prove that they belong to one job.
//
// Each end sends a random nonce, and then its claim with an HMAC of that and both
// nonces under the job's secret. All sizes are fixed, and a claim is read only once
// its HMAC has been checked. The secret itself is never sent.
package secure

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
)

// Version names all that passes between the ranks of different hosts. Change it with any
// of that, but never change the greeting, through which versions tell each other apart.
const Version = 1

// Secret is known to one job alone. It is text without spaces.
type Secret string

// NewSecret returns a random one.
func NewSecret() Secret { return Secret(rand.Text()) }

// Sign returns the HMAC of the parts for one purpose.
func (s Secret) Sign(purpose string, parts ...[]byte) []byte {
	h := hmac.New(sha256.New, []byte(s))
	h.Write(slices.Concat([]byte(purpose+"\x00"), slices.Concat(parts...)))
	return h.Sum(nil)
}

// Anyone is the Peer of the end that was dialled.
const Anyone = -1

// Greeting is what one end knows of a connection.
type Greeting struct {
	Self, Peer int
	TLS        bool
}

// The ways in which a greeting is refused.
var (
	ErrStranger = errors.New("it does not belong to this job")
	ErrMismatch = errors.New("it belongs to this job")
)

const (
	nonceSize = 16
	claimSize = 16
)

type claim struct{ Version, From, To, TLS int32 }

// Greet runs the proof, under whatever deadline conn has. It returns who is at the
// other end, and the connection to use from now on, which is conn itself without TLS.
func (s Secret) Greet(conn net.Conn, g Greeting) (net.Conn, int, error) {
	own := claim{Version: Version, From: int32(g.Self), To: int32(g.Peer)}
	if g.TLS {
		own.TLS = 1
	}
	other, nonces, err := s.trade(conn, own)
	switch {
	case err != nil:
		return nil, 0, err
	case other.Version != Version:
		return nil, 0, fmt.Errorf("%w, but runs another version of Tutti (protocol %d, not %d): install the same on every host", ErrMismatch, other.Version, Version)
	case other.TLS != own.TLS:
		return nil, 0, fmt.Errorf("%w, but has another value of the tls setting", ErrMismatch)
	case g.Peer == Anyone && other.To != own.From || g.Peer != Anyone && other.From != own.To:
		return nil, 0, errors.New("another process of this job is there")
	case g.TLS:
		conn, err = encrypt(conn, s.Sign("tls", nonces), g.Peer != Anyone)
	}
	return conn, int(other.From), err
}

// trade swaps claims. It also returns the nonces, the dialler's first.
func (s Secret) trade(conn net.Conn, own claim) (other claim, nonces []byte, err error) {
	nonce := make([]byte, nonceSize)
	_, _ = rand.Read(nonce) // it never fails
	theirs, err := swap(conn, nonce)
	if err != nil {
		return other, nil, err
	}
	nonces, role, otherRole := slices.Concat(nonce, theirs), "dial", "answer"
	if own.To == Anyone {
		nonces, role, otherRole = slices.Concat(theirs, nonce), otherRole, role
	}
	text, _ := binary.Append(nil, binary.LittleEndian, own) // a claim has a fixed size
	if text, err = swap(conn, append(text, s.Sign(role, nonces, text)...)); err != nil {
		return other, nil, err
	}
	if !hmac.Equal(text[claimSize:], s.Sign(otherRole, nonces, text[:claimSize])) {
		return other, nil, ErrStranger
	}
	_, err = binary.Decode(text, binary.LittleEndian, &other)
	return other, nonces, err
}

// swap sends some bytes and receives as many.
func swap(conn net.Conn, out []byte) ([]byte, error) {
	if _, err := conn.Write(out); err != nil {
		return nil, err
	}
	in := make([]byte, len(out))
	_, err := io.ReadFull(conn, in)
	return in, err
}
