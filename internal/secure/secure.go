// Package secure authenticates connections: both ends prove that they know the job's secret. It can
// then encrypt them with TLS. Start at Secret.
//
//	dialer  -> nonce, claim, HMAC
//	        <- nonce, claim, HMAC
//	        -> HMAC
//
// Each HMAC covers all the nonces and claims so far, under the job's secret. All sizes are
// fixed, and a claim is read only once its HMAC has been checked. The secret itself is never sent.
package secure

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net"
	"slices"

	"golang.org/x/sys/unix"
)

// Secret is known to one job alone. It is text without spaces.
type Secret string

// NewSecret returns a random secret.
func NewSecret() Secret { return Secret(rand.Text()) }

// Sign returns the HMAC of the parts. Signatures for different purposes never match.
func (s Secret) Sign(purpose string, parts ...[]byte) []byte {
	return sign(s.mac(), purpose, slices.Concat(parts...))
}

func (s Secret) mac() hash.Hash { return hmac.New(sha256.New, []byte(s)) }

func sign(mac hash.Hash, purpose string, text []byte) []byte {
	mac.Reset()
	mac.Write([]byte(purpose + "\x00"))
	mac.Write(text)
	return mac.Sum(nil)
}

// AnyPeer is the Peer of the accepting end, which does not know yet who has dialed.
const AnyPeer = -1

// Params is what one end knows of a connection before the handshake.
type Params struct {
	Self, Peer int
	TLS        bool
}

// The reasons for which a handshake fails. ErrMismatch is wrapped with what differs.
var (
	ErrOtherJob = errors.New("it does not belong to this job")
	ErrMismatch = errors.New("it belongs to this job")
)

// Authenticate runs the handshake, under whatever deadline conn has. It returns the connection to use from
// now on, which is conn itself without TLS, and the rank at the other end.
func (s Secret) Authenticate(conn net.Conn, g Params) (net.Conn, int, error) {
	proof, hello := s.Begin(g)
	if err := proof.run(conn, hello); err != nil {
		return nil, 0, err
	}
	conn, err := proof.Protect(conn)
	return conn, proof.Peer(), err
}

func (p *Handshake) run(conn net.Conn, hello []byte) error {
	if _, err := conn.Write(hello); err != nil {
		return err
	}
	for p.Need() > 0 {
		message := make([]byte, p.Need())
		if _, err := io.ReadFull(conn, message); err != nil {
			return err
		}
		reply, refusal := p.Take(message)
		_, err := conn.Write(reply)
		if err = cmp.Or(refusal, err); err != nil {
			return err
		}
	}
	return nil
}

// CheckSameUser fails if another user's process is at the other end of a Unix socket. An abstract socket needs this,
// since it has no file permissions.
func CheckSameUser(socket int) error {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err == nil && int(peer.Uid) != unix.Geteuid() {
		return fmt.Errorf("it runs as user %d, and this rank as %d", peer.Uid, unix.Geteuid())
	}
	return err
}
