//go:build !notls

package secure

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
)

// encrypt needs no certificate authority: both ends make the same key from the
// seed, and each accepts only the certificate of that key.
func encrypt(conn net.Conn, seed []byte, dialer bool) (net.Conn, error) {
	key, blank := ed25519.NewKeyFromSeed(seed), &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, blank, blank, key.Public(), key)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		MinVersion:             tls.VersionTLS13,
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // VerifyConnection takes the place of names and chains
		VerifyConnection: func(state tls.ConnectionState) error {
			if theirs, _ := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey); !bytes.Equal(theirs, key.Public().(ed25519.PublicKey)) {
				return ErrOtherJob
			}
			return nil
		},
	}
	encrypted := tls.Server(conn, config)
	if dialer {
		encrypted = tls.Client(conn, config)
	}
	return encrypted, encrypted.Handshake()
}
