package dynamic

import (
	"errors"
	"fmt"
	"sync"
	"weak"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/transport/tcp"
)

// identity is what a process tells others about itself.
type identity struct {
	core.PeerName
	PID      int32
	Host     uint64 // as in localHost
	HostName [64]byte
}

func (id identity) String() string {
	return fmt.Sprintf("rank %d of another job (process %d on %s)", id.Rank, id.PID, textOf(id.HostName[:]))
}

// peerTable is a rank's table of dynamic peers: the processes of other worlds that it knows of. Their peer numbers
// follow those of the rank's own world. A connection lasts until one of its ends exits, and the number is reused once
// no group, message or request refers to it.
type peerTable struct {
	localHost
	self    identity
	first   int32 // the lowest number of a dynamic peer, which is the size of the world
	engine  *engine.Engine
	sockets *tcp.Endpoint
	onLost  func(who identity, why error)

	changing sync.Mutex // held while the engine is told of a change

	mu     sync.Mutex // may be taken under the engine's lock
	all    []*peer    // by number, from first on; nil where the number is free
	byName map[core.PeerName]*peer
}

type peer struct {
	identity
	number  int32
	ref     weak.Pointer[groupRef]
	dialing sync.Mutex

	// Changed under the table's mu:
	connected, gone bool
	lost            error // why it went without closing its connection, if it did
	comms           int   // that it is a member of
}

// groupRef is kept alive by every group that has the peer.
type groupRef struct{ *peer }

// newPeerTable prepares an engine for dynamic peers. It calls onLost, on any goroutine, for one that has gone and is
// still needed, unless the engine is fault-tolerant. Then it takes the losses to the arbiter, which it completes.
func newPeerTable(e *engine.Engine, host localHost, self identity, worldSize int, onLost func(who identity, why error), a *arbiter) (*peerTable, error) {
	t := &peerTable{localHost: host, self: self, first: int32(worldSize), engine: e, onLost: onLost, byName: map[core.PeerName]*peer{}}
	a.table, a.suspects, a.questions = t, map[int32]*suspect{}, map[question]bool{}
	t.sockets = tcp.NewAdopter(host.settings, socketOwner{&e.Net})
	return t, e.Net.AllowDynamicPeers(func(number int32, why error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if p := t.at(number); p != nil {
			needed := why != nil && (errors.Is(why, engine.ErrAwaited) || p.comms > 0 || e.Net.Needs(number))
			go t.disconnected(p, why, needed)
		}
	}, a)
}

// socketOwner adapts the engine to tcp.Owner.
type socketOwner struct{ *engine.Network }

func (o socketOwner) UseSocket(peer, fd int) { o.ConnectDynamicPeer(int32(peer), fd) }

func (t *peerTable) at(number int32) *peer { return t.all[number-t.first] }

// disconnected handles the engine's report that a peer has gone, or has finalized while this rank waits for it.
func (t *peerTable) disconnected(p *peer, why error, needed bool) {
	if !errors.Is(why, engine.ErrAwaited) {
		t.changing.Lock()
		current := !p.gone && t.at(p.number) == p // or its number may be another's by now
		if current {
			t.sockets.Drop(int(p.number))
		}
		t.mu.Lock()
		if current {
			delete(t.byName, p.PeerName)
			p.gone, p.lost = true, why
		}
		needed = needed || why != nil && p.comms > 0
		t.mu.Unlock()
		t.changing.Unlock()
	}
	if needed {
		t.onLost(p.identity, why)
	}
}

// groupOf returns the group of some processes, and gives a number to each that is new.
func (t *peerTable) groupOf(members []identity) (*group.Group, error) {
	t.changing.Lock()
	defer t.changing.Unlock()
	t.sweep()
	numbers, free := make([]int32, len(members)), 0
	var refs []*groupRef
	for i, id := range members {
		if id.World == t.self.World {
			numbers[i] = id.Rank
			if id.Rank < 0 || id.Rank >= t.first {
				return nil, fmt.Errorf("the other side names rank %d of this world, which has %d", id.Rank, t.first)
			}
			continue
		}
		p := t.byName[id.PeerName] // which changes only under both locks
		if p == nil {
			for free < len(t.all) && t.all[free] != nil {
				free++
			}
			if free == len(t.all) {
				if _, err := t.engine.Net.AddDynamicPeer(); err != nil {
					return nil, err
				}
			}
			p = t.insert(id, free)
		}
		ref := p.ref.Value()
		if ref == nil {
			ref = &groupRef{p}
			p.ref = weak.Make(ref)
		}
		t.engine.Net.ClearFinalized(p.number)
		numbers[i] = p.number
		refs = append(refs, ref)
	}
	return group.NewRetaining(numbers, refs), nil
}

func (t *peerTable) insert(id identity, index int) *peer {
	t.mu.Lock()
	defer t.mu.Unlock()
	if index == len(t.all) {
		t.all = append(t.all, nil)
	}
	p := &peer{identity: id, number: t.first + int32(index)}
	t.all[index], t.byName[id.PeerName] = p, p
	return p
}

// sweep frees the numbers of the peers that have gone or never connected, if nothing refers to them.
func (t *peerTable) sweep() {
	var unused []int32
	for _, p := range t.all {
		if p != nil && (p.gone || !p.connected) && p.ref.Value() == nil {
			unused = append(unused, p.number)
		}
	}
	freed := t.engine.Net.Reclaim(unused)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, number := range freed {
		if p := t.at(number); t.byName[p.PeerName] == p {
			delete(t.byName, p.PeerName)
		}
		t.all[number-t.first] = nil
	}
}

// nameOf returns the name of a member of a group, which may be of this world.
func (t *peerTable) nameOf(number int32) core.PeerName {
	name, _ := t.lookUpName(number) // the group keeps its number
	return name
}

// lookUpName is nameOf for a number that may have been freed.
func (t *peerTable) lookUpName(number int32) (name core.PeerName, ok bool) {
	if number < t.first {
		return core.PeerName{World: t.self.World, Rank: number}, true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.at(number); p != nil {
		return p.PeerName, true
	}
	return name, false
}

// numberOf returns the number of a rank of this world, or of a dynamic peer that has not gone.
func (t *peerTable) numberOf(name core.PeerName) (number int32, ok bool) {
	if name.World == t.self.World {
		return name.Rank, 0 <= name.Rank && name.Rank < t.first
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.byName[name]; p != nil {
		return p.number, true
	}
	return 0, false
}

// countComm adds to the number of communicators that each dynamic peer of a group is in. The caller may hold the
// engine's lock.
func (t *peerTable) countComm(g *group.Group, change int) {
	for _, p := range t.membersOf(g) {
		t.mu.Lock()
		p.comms += change
		if change > 0 && p.lost != nil {
			go t.onLost(p.identity, p.lost)
		}
		t.mu.Unlock()
	}
}

// membersOf returns a group's dynamic peers, by their ranks in it.
func (t *peerTable) membersOf(g *group.Group) map[int]*peer {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := map[int]*peer{}
	for rank, number := range g.Peers() {
		if number >= t.first {
			found[rank] = t.at(number)
		}
	}
	return found
}
