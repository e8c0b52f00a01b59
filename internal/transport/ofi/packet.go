//go:build ofi && cgo

package ofi

import (
	"crypto/subtle"
	"encoding/binary"
	"fmt"
)

// A packet is a token, the sender's rank, its number in the stream, and the next bytes of
// the stream. The token is the same for all packets from one rank to another, and takes
// the job's secret to make. A packet without bytes says that the sender is closing.
const (
	tokenSize  = 16
	headerSize = tokenSize + 8 + 8
)

// peer is the state of the two streams between this rank and another.
type peer struct {
	rank              int
	ownToken, token   []byte
	sent, received    uint64            // packets, in order
	early             map[uint64][]byte // the bytes of those that have overtaken another
	address           fabricAddress
	added             bool
	sends, reads      int  // slots in use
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

// seal writes the header of the next packet to p.
func (e *Endpoint) seal(packet []byte, p *peer) {
	copy(packet, p.ownToken)
	binary.LittleEndian.PutUint64(packet[tokenSize:], uint64(e.config.Rank))
	binary.LittleEndian.PutUint64(packet[tokenSize+8:], p.sent)
}

// unseal returns who sent a packet, which is nil for a stranger, and its number.
func (e *Endpoint) unseal(packet []byte) (*peer, uint64, error) {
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
