package fabric

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

var token = Token{1, 2}

// escaped keeps what the tests name by address off their stacks.
var escaped any

// unopened returns one of three endpoints that can only make and take packets.
func unopened(t interface{ Cleanup(func()) }, rank int, own Token) *Endpoint {
	e := &Endpoint{Config: Config{Rank: rank, Size: 3}, Token: own}
	escaped = e
	e.peers.Grow(&e.memory, e.Size)
	t.Cleanup(e.Release)
	return e
}

func (e *Endpoint) packetFor(rank int, token Token, payload []byte) []byte {
	e.Add(rank, 0, token)
	packet := append(make([]byte, headerSize), payload...)
	escaped = packet
	e.fill(raw.Addr(&packet[0]), e.peer(rank), Part{}, Part{})
	e.peer(rank).sent++
	return packet
}

// take returns the bytes of the stream that a packet has made available.
func (e *Endpoint) take(packet []byte) (got []byte) {
	buffer := append(bytes.Clone(packet), make([]byte, headerSize)...)
	escaped = buffer
	var v Event
	for more := e.accept(raw.Addr(&buffer[0]), len(packet), &v) || e.Next(&v, false); more; more = e.Next(&v, false) {
		got = append(got, raw.Bytes(v.Addr, v.N)...)
	}
	clear(buffer) // it is posted again
	return got
}

func TestAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := unopened(t, 0, Token{}), unopened(t, 1, token)
		parts := append(rapid.SliceOf(rapid.SliceOfN(rapid.Byte(), 1, 9)).Draw(t, "parts"), nil) // the last closes the stream
		var packets [][]byte
		for _, part := range parts {
			packet := from.packetFor(1, token, part)
			packets = append(packets, packet, packet)
		}
		var got []byte
		for _, packet := range rapid.Permutation(packets).Draw(t, "order") {
			got = append(got, to.take(packet)...)
		}
		if !bytes.Equal(got, bytes.Join(parts, nil)) || to.peer(0).early != 0 || !to.HasClosed(0) {
			t.Fatalf("got %v", got)
		}
	})
}

func FuzzPacket(f *testing.F) {
	payload := []byte("payload")
	f.Add(unopened(f, 0, token).packetFor(1, token, payload))
	f.Add(unopened(f, 0, token).packetFor(1, token, nil)[:headerSize-1])
	f.Add(unopened(f, 0, token).packetFor(1, Token{1, 3}, payload))
	f.Add(unopened(f, 3, token).packetFor(1, token, payload))
	f.Add(bytes.Repeat([]byte{0xff}, 2*headerSize))
	f.Fuzz(func(t *testing.T, packet []byte) {
		e := unopened(t, 1, token)
		got := e.take(packet)
		genuine, next := false, false
		for from := range e.Size {
			start := unopened(t, from, token).packetFor(1, token, nil)
			genuine = genuine || len(packet) >= headerSize && bytes.HasPrefix(packet, start[:headerSize-8])
			next = next || len(packet) > headerSize && bytes.HasPrefix(packet, start)
		}
		for rank := range e.Size {
			if !genuine && e.peers.At(rank) != nil {
				t.Error("another job changed a stream")
			}
		}
		if next != (got != nil) || next && !bytes.Equal(got, packet[headerSize:]) {
			t.Errorf("the stream has %v", got)
		}
	})
}
