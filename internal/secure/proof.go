package secure

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"net"

	"github.com/tutti-mpi/tutti/internal"
)

const (
	nonceSize = 16
	claimSize = 16
	// An introduction is a nonce and a claim. The first message each way is that and an HMAC.
	introductionSize = nonceSize + claimSize
)

// claim is what one end says about itself and the connection.
type claim struct{ Version, From, To, TLS int32 }

// Handshake is one end's state in the authentication handshake. It does no input or output.
type Handshake struct {
	mac        hash.Hash
	own, other claim
	transcript []byte // the introductions so far, the dialer's first
	introduced bool   // other is set
	done       bool
}

// Begin starts a handshake. On the dialing side it also returns the first message.
func (s Secret) Begin(g Params) (p *Handshake, hello []byte) {
	p = &Handshake{mac: s.mac(), own: claim{Version: internal.Version(), From: int32(g.Self), To: int32(g.Peer)}}
	if g.TLS {
		p.own.TLS = 1
	}
	if p.dialer() {
		hello = p.introduce()
	}
	return p, hello
}

func (p *Handshake) sign(purpose string) []byte { return sign(p.mac, purpose, p.transcript) }

func (p *Handshake) dialer() bool { return p.own.To != AnyPeer }

// Need returns the size of the next message from the other end, or 0 once that end is
// authenticated.
func (p *Handshake) Need() int {
	switch {
	case p.done:
		return 0
	case p.introduced:
		return sha256.Size
	}
	return introductionSize + sha256.Size
}

// Introduced reports whether Peer is known. Until Need is 0, that may come from a replayed message.
func (p *Handshake) Introduced() bool { return p.introduced }

// Peer returns the rank at the other end.
func (p *Handshake) Peer() int { return int(p.other.From) }

// Take handles a message of Need bytes. The caller sends the reply even after an error, so that the
// dialer can report the cause.
func (p *Handshake) Take(message []byte) (reply []byte, err error) {
	if p.introduced {
		if !hmac.Equal(message, p.sign("confirm")) {
			return nil, ErrOtherJob
		}
		p.done = true
		return nil, nil
	}
	p.transcript = append(p.transcript, message[:introductionSize]...)
	if !hmac.Equal(message[introductionSize:], p.sign("introduce")) {
		if !p.dialer() {
			reply = make([]byte, len(message))
		}
		return reply, ErrOtherJob
	}
	_, _ = binary.Decode(message[nonceSize:], binary.LittleEndian, &p.other) // a claim has a fixed size
	err = p.compareClaims()
	p.introduced = err == nil
	switch {
	case !p.dialer():
		reply = p.introduce()
	case err == nil:
		reply, p.done = p.sign("confirm"), true
	}
	return reply, err
}

// introduce returns this end's first message.
func (p *Handshake) introduce() []byte {
	message := make([]byte, introductionSize, introductionSize+sha256.Size)
	_, _ = rand.Read(message[:nonceSize])                                 // it never fails
	_, _ = binary.Encode(message[nonceSize:], binary.LittleEndian, p.own) // a claim has a fixed size
	p.transcript = append(p.transcript, message...)
	return append(message, p.sign("introduce")...)
}

func (p *Handshake) compareClaims() error {
	switch own, other := p.own, p.other; {
	case other.Version != own.Version:
		return fmt.Errorf("%w, but runs another version of Tutti (protocol %d, not %d): install the same on every host", ErrMismatch, other.Version, own.Version)
	case other.TLS != own.TLS:
		return fmt.Errorf("%w, but has another value of the tls setting", ErrMismatch)
	case p.dialer() && other.From != own.To || !p.dialer() && other.To != own.From:
		return errors.New("another process of this job is there")
	}
	return nil
}

// Protect returns the connection to use after authentication: conn itself, or TLS over it.
func (p *Handshake) Protect(conn net.Conn) (net.Conn, error) {
	if p.own.TLS == 0 {
		return conn, nil
	}
	return encrypt(conn, p.sign("tls"), p.dialer())
}
