package secure

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal"
)

// tapped records what is written.
type tapped struct {
	net.Conn
	written bytes.Buffer
}

func (c *tapped) Write(p []byte) (int, error) {
	c.written.Write(p)
	return c.Conn.Write(p)
}

func connect(t *testing.T) (dialer, acceptor *tapped) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	a, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	b, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []net.Conn{a, b} {
		_ = c.SetDeadline(time.Now().Add(20 * time.Second))
		t.Cleanup(func() { c.Close() })
	}
	return &tapped{Conn: a}, &tapped{Conn: b}
}

func TestHandshake(t *testing.T) {
	const message = "the payload of a message"
	for _, encrypted := range []bool{false, true} {
		secret := NewSecret()
		a, b := connect(t)
		sent := make(chan error)
		go func() {
			conn, _, err := secret.Authenticate(a, Params{Self: 3, Peer: 5, TLS: encrypted})
			if err == nil {
				_, err = io.WriteString(conn, message)
			}
			sent <- err
		}()
		conn, peer, err := secret.Authenticate(b, Params{Self: 5, Peer: AnyPeer, TLS: encrypted})
		if err := errors.Join(err, <-sent); err != nil || peer != 3 {
			t.Fatalf("peer %d: %v", peer, err)
		}
		got := make([]byte, len(message))
		if _, err := io.ReadFull(conn, got); err != nil || string(got) != message {
			t.Errorf("got %q, %v", got, err)
		}
		traffic := a.written.String() + b.written.String()
		if strings.Contains(traffic, string(secret)) || strings.Contains(traffic, message) == encrypted {
			t.Errorf("with TLS %v the traffic has %q", encrypted, traffic)
		}
	}
}

func TestRefusals(t *testing.T) {
	secret := NewSecret()
	dialer, hello := secret.Begin(Params{Self: 3, Peer: 5})
	acceptor, _ := secret.Begin(Params{Self: 5, Peer: AnyPeer})
	answer, _ := acceptor.Take(hello)
	last, _ := dialer.Take(answer)
	replay := append(hello, last...)
	claiming := func(s Secret, c claim) func(*tapped) {
		return func(conn *tapped) {
			p := &Handshake{mac: s.mac(), own: c}
			_ = p.run(conn, p.introduce())
		}
	}
	for _, c := range []struct {
		want string
		dial func(*tapped)
	}{
		{"does not belong", claiming(NewSecret(), claim{internal.Version(), 3, 5, 0})},
		{"another version of Tutti", claiming(secret, claim{internal.Version() + 1, 3, 5, 0})},
		{"tls setting", claiming(secret, claim{internal.Version(), 3, 5, 1})},
		{"another process of this job", claiming(secret, claim{internal.Version(), 3, 4, 0})},
		{"does not belong", func(conn *tapped) { _, _ = conn.Write(replay) }},
	} {
		a, b := connect(t)
		done := make(chan bool)
		go func() { c.dial(a); close(done) }()
		if _, _, err := secret.Authenticate(b, Params{Self: 5, Peer: AnyPeer}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		<-done
	}
}

func TestADialerRefusesItsOwnHello(t *testing.T) {
	dialer, hello := NewSecret().Begin(Params{Self: 3, Peer: 3})
	if _, err := dialer.Take(hello); !errors.Is(err, ErrOtherJob) {
		t.Errorf("got %v", err)
	}
}

func TestEncryptionNeedsTheSameKey(t *testing.T) {
	a, b := connect(t)
	go func() { _, _ = encrypt(a, NewSecret().Sign("tls"), true) }()
	if _, err := encrypt(b, NewSecret().Sign("tls"), false); err == nil {
		t.Error("two keys agreed")
	}
}
