//go:build ofi && cgo

package ofi

import (
	"crypto/subtle"
	"encoding/binary"
	"fmt"
)

// A packet holds a token, the sender's rank, its sequence number, and the next bytes of the stream.
// The token is the same for all packets from one rank to another, and is derived from the job's
// secret. A packet without payload says that the sender is closing.
const (
	tokenSize  = 16
	headerSize = tokenSize + 8 + 8
)

// peer is the state of the two streams between this rank and another.
type peer struct {
	rank              int
	ownToken, token   []byte
	sent, received    uint64            // the next sequence numbers
	outOfOrder        map[uint64][]byte // payloads that arrived before their turn, by sequence number
	address           fabricAddress
	added             bool
	sends, reads      int  // slots in use for this peer
	injected          int  // packets since the last that took a slot
	stalled           bool // the provider has refused the last Send
	broken, hasClosed bool
}

func (e *Endpoint) peer(rank int) (*peer, error) {
	if rank < 0 || rank >= len(e.peers) {
		return nil, fmt.Errorf("there is no rank %d among %d", rank, len(e.peers))
	}
	if e.peers[rank] == nil {
		secret, err := e.config.Secret()
		if err != nil {
			return nil, err
		}
		token := func(from, to int) []byte { return secret.Sign("ofi", fmt.Append(nil, from, to))[:tokenSize] }
		e.peers[rank] = &peer{rank: rank, ownToken: token(e.config.Rank, rank), token: token(rank, e.config.Rank)}
	}
	return e.peers[rank], nil
}

// writeHeader writes the header of the next packet to p.
func (e *Endpoint) writeHeader(packet []byte, p *peer) {
	copy(packet, p.ownToken)
	binary.LittleEndian.PutUint64(packet[tokenSize:], uint64(e.config.Rank))
	binary.LittleEndian.PutUint64(packet[tokenSize+8:], p.sent)
}

// parseHeader returns a packet's sender and sequence number. The sender is nil if the token is
// wrong.
func (e *Endpoint) parseHeader(packet []byte) (*peer, uint64, error) {
	if len(packet) < headerSize {
		return nil, 0, nil
	}
	rank := binary.LittleEndian.Uint64(packet[tokenSize:])
	if rank >= uint64(len(e.peers)) {
		return nil, 0, nil
	}
	p, err := e.peer(int(rank))
	if err != nil || subtle.ConstantTimeCompare(packet[:tokenSize], p.token) != 1 {
		return nil, 0, err
	}
	return p, binary.LittleEndian.Uint64(packet[tokenSize+8:]), nil
}
