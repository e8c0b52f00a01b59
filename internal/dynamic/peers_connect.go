package dynamic

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/transport/tcp"
)

// In a handshake, each pair of processes from different worlds makes a connection if it has none. The lower name is
// the client, and sends its name. The server acknowledges with a byte once it has taken the connection for the pair.

// maxDialing bounds the connections that a rank opens at once.
const maxDialing = 32

// unconnected returns, by rank, a group's dynamic peers that have no connection yet: those that will be this rank's
// clients, or else its servers.
func (t *peerTable) unconnected(remote *group.Group, clients bool) map[int]*peer {
	found := t.membersOf(remote)
	t.changing.Lock() // this waits for an adopt that has already acknowledged its connection
	defer t.changing.Unlock()
	for rank, p := range found {
		if p.connected || (p.Compare(t.self.PeerName) < 0) != clients {
			delete(found, rank)
		}
	}
	return found
}

// acceptFrom accepts connections from the members of a group until ctx ends. It returns the address at which it listens,
// or "" if no member is to connect.
func (t *peerTable) acceptFrom(ctx context.Context, remote *group.Group) (string, error) {
	t.mu.Lock()
	tcp.RaiseFileLimit(len(t.byName) + int(t.first))
	t.mu.Unlock()
	clients, external := map[core.PeerName]*peer{}, false
	for _, p := range t.unconnected(remote, true) {
		clients[p.PeerName] = p
		external = external || p.Host != t.id
	}
	if len(clients) == 0 {
		return "", nil
	}
	address, err := t.listen(ctx, external, func(c authConn) {
		var name core.PeerName
		err := binary.Read(c, binary.LittleEndian, &name)
		if err == nil && clients[name] != nil {
			err = t.adopt(ctx, clients[name], c, true)
		}
		if err != nil || clients[name] == nil {
			c.abort()
		}
	}, func(error) {}) // the client reports every failure
	return address.String(), err
}

// connectTo connects to the members of a group that expect it, given the address that each got from acceptFrom.
func (t *peerTable) connectTo(remote *group.Group, addresses []string) (err error) {
	var dials sync.WaitGroup
	var failed sync.Once
	slots := make(chan struct{}, maxDialing)
	for rank, p := range t.unconnected(remote, false) {
		slots <- struct{}{}
		dials.Go(func() {
			defer func() { <-slots }()
			if why := t.dialPeer(p, addresses[rank]); why != nil {
				failed.Do(func() { err = fmt.Errorf("cannot reach %v: %w", p.identity, markLoss(why)) })
			}
		})
	}
	dials.Wait()
	return err
}

var errOneSided = errors.New("an earlier connection between the two is broken, and only one has noticed yet")

func (t *peerTable) dialPeer(p *peer, at string) error {
	p.dialing.Lock() // another thread may be connecting to it too
	defer p.dialing.Unlock()
	t.mu.Lock()
	connected := p.connected
	t.mu.Unlock()
	if connected {
		return nil
	}
	if at == "" {
		return errOneSided
	}
	address, err := parseAddress(at)
	if err != nil {
		return err
	}
	c, err := t.dial(context.Background(), address, time.Time{}, func(c authConn) error {
		if err := binary.Write(c, binary.LittleEndian, t.self.PeerName); err != nil {
			return err
		}
		_, err := io.ReadFull(c, make([]byte, 1))
		return err
	})
	if err != nil {
		return err
	}
	err = t.adopt(context.Background(), p, c, false)
	if err != nil {
		c.abort()
	}
	return err
}

// adopt gives the engine the connection to a peer, unless the handshake is over.
func (t *peerTable) adopt(handshake context.Context, p *peer, c authConn, acknowledge bool) error {
	t.changing.Lock()
	defer t.changing.Unlock()
	if p.connected || p.gone || handshake.Err() != nil {
		return errOneSided
	}
	if acknowledge {
		if _, err := c.Write([]byte{0}); err != nil {
			return err
		}
	}
	limitSilence(c.plain, 0) // package tcp watches it from now on
	if err := t.sockets.Adopt(int(p.number), c.plain, c.Conn); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	p.connected = true
	return nil
}

// checkConnected returns an error if a connection to a group's member has not been made, or has been lost. All the group's
// connectTo calls must have returned.
func (t *peerTable) checkConnected(remote *group.Group) error {
	for _, p := range t.unconnected(remote, true) {
		return fmt.Errorf("have no connection from %v (see ulimit -n)", p.identity)
	}
	members := t.membersOf(remote)
	if err := t.engine.Enter(); err != nil {
		return err
	}
	defer t.engine.Unlock()
	for _, p := range members {
		if !t.engine.Net.Reaches(p.number) {
			return lossError{fmt.Errorf("have lost the connection to %v", p.identity)}
		}
	}
	return nil
}
