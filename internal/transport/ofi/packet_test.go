//go:build ofi && cgo

package ofi

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/secure"
)

// unopened returns one of three endpoints that can only make and take packets.
func unopened(rank int, secret secure.Secret) *Endpoint {
	return &Endpoint{config: configFor(rank, 3, secret), peers: make([]*peer, 3)}
}

func (e *Endpoint) packetFor(rank int, payload []byte) []byte {
	p, _ := e.peer(rank)
	packet := append(make([]byte, headerSize), payload...)
	e.writeHeader(packet, p)
	p.sent++
	return packet
}

func TestAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := unopened(0, "secret"), unopened(1, "secret")
		parts := rapid.SliceOf(rapid.SliceOfN(rapid.Byte(), 1, 9)).Draw(t, "parts")
		var packets [][]byte
		for _, part := range parts {
			packet := from.packetFor(1, part)
			packets = append(packets, packet, bytes.Clone(packet))
		}
		var got []byte
		for _, packet := range rapid.Permutation(packets).Draw(t, "order") {
			if !to.accept(packet) {
				clear(packet) // its buffer is posted again
			}
			for to.returned < len(to.events) {
				v := to.Next()
				got = append(got, raw.Bytes(v.Addr, v.N)...)
			}
		}
		if !bytes.Equal(got, bytes.Join(parts, nil)) || len(parts) > 0 && len(to.peers[0].outOfOrder) > 0 {
			t.Fatalf("got %v", got)
		}
	})
}

func FuzzPacket(f *testing.F) {
	payload := []byte("payload")
	f.Add(unopened(0, "secret").packetFor(1, payload))
	f.Add(unopened(0, "secret").packetFor(1, nil)[:headerSize-1])
	f.Add(unopened(0, "secret").packetFor(2, payload))
	f.Add(unopened(1, "secret").packetFor(0, payload))
	f.Add(unopened(0, "another").packetFor(1, payload))
	f.Add(bytes.Repeat([]byte{0xff}, 2*headerSize))
	f.Fuzz(func(t *testing.T, packet []byte) {
		e := unopened(1, "secret")
		e.accept(packet)
		genuine, next := false, false
		for from := range e.peers {
			header := unopened(from, "secret").packetFor(1, nil)
			genuine = genuine || len(packet) >= headerSize && bytes.HasPrefix(packet, header[:tokenSize+8])
			next = next || len(packet) > headerSize && bytes.HasPrefix(packet, header)
		}
		for _, p := range e.peers {
			if !genuine && p != nil && (p.received > 0 || len(p.outOfOrder) > 0 || p.hasClosed) {
				t.Error("another job changed a stream")
			}
		}
		if next != (len(e.events) == 1) || next && !bytes.Equal(e.events[0].bytes, packet[headerSize:]) {
			t.Errorf("the events are %v", e.events)
		}
	})
}
