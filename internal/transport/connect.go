package transport

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tutti-mpi/tutti/internal/settings"
	"github.com/tutti-mpi/tutti/internal/transport/tcp"
)

// Connect is part of engine.Connector.
func (n *Network) Connect(peer int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.wanted = append(n.wanted, peer)
	n.changed.Signal()
}

// takeWanted waits until peers are wanted, and returns them. It returns nil once the network is closed.
func (n *Network) takeWanted() (peers []int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for n.wanted == nil && !n.closed {
		n.changed.Wait()
	}
	if !n.closed {
		peers, n.wanted = n.wanted, nil
	}
	return peers
}

// connectWanted is the one goroutine that asks the launcher for cards, in batches, and starts connections.
func (n *Network) connectWanted() {
	for peers := n.takeWanted(); peers != nil; peers = n.takeWanted() {
		if n.sockets != nil {
			peers = slices.DeleteFunc(peers, n.sockets.Connected)
		}
		failure := n.fetchCards(peers)
		var targets []tcp.Target
		for _, peer := range peers {
			if err := n.route(peer, failure, &targets); err != nil {
				n.engine.Net.Disconnect(peer, err)
			}
		}
		if targets != nil {
			n.sockets.Dial(targets...)
		}
	}
}

// route connects a peer through the fabric, or adds it to the targets for TCP. It chooses by
// what both cards say, so the two ranks choose alike. unknown is the error if the peer has no card.
func (n *Network) route(peer int, unknown error, targets *[]tcp.Target) error {
	known, ok := n.cards.Load(peer)
	if !ok {
		return unknown
	}
	switch c := known.(card); {
	case c.terms != n.values.Terms():
		return errors.New("it " + settings.OtherTerms)
	case n.fabric != nil && c.provider == n.fabric.Provider():
		n.engine.Net.UseFabric(peer, func() error { return n.fabric.Add(peer, c.address) })
	case n.sockets == nil || c.port == 0:
		return errors.New("the two have no transport in common: allow tcp on both, or give both the same libfabric provider")
	default:
		*targets = append(*targets, c.target(peer))
	}
	return nil
}

func (c card) target(peer int) tcp.Target {
	return tcp.Target{Peer: peer, Addresses: c.addresses, Port: c.port, ProbePort: c.probePort}
}

// Silent is part of engine.Connector. A fabric cannot tell a stopped rank from a lost one, but TCP can.
func (n *Network) Silent(peer int) {
	known, _ := n.cards.Load(peer)
	if c, _ := known.(card); n.sockets != nil && c.port != 0 {
		go func() {
			if n.sockets.Stopped(c.target(peer), n.values.Silence/8) {
				n.engine.Net.ResetSilence(peer)
			}
		}()
	}
}

// fetchCards gets the cards of those peers that are not known yet. Its error is the reason for one that is still missing.
func (n *Network) fetchCards(peers []int) error {
	var keys []string
	for _, peer := range peers {
		if _, known := n.cards.Load(peer); !known {
			keys = append(keys, cardKey(peer))
		}
	}
	values, failure := n.launcher.GetMany(keys)
	if failure != nil {
		failure = fmt.Errorf("its address is not to be had, so it may have another version of Tutti, or other transports: %w", failure)
	}
	for _, peer := range peers {
		value, fetched := values[cardKey(peer)]
		if !fetched {
			continue
		}
		if c, err := parseCard(value); err != nil {
			failure = err
		} else {
			n.cards.Store(peer, c)
		}
	}
	return failure
}

// warn tells the user, once, of a connection that is slow to come.
func (n *Network) warn(peer int, why error) {
	n.warned.Do(func() {
		fmt.Fprintf(os.Stderr, "tutti: %s: no path to %s yet: %v\n", n.rank.Name(), n.nameOf(peer), why)
	})
}
