package meet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync"
	"weak"

	"github.com/tutti-mpi/tutti/internal/group"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/transport/tcp"
)

// Name is a process's in every world.
type Name struct {
	World uint64
	Rank  int32
}

// Compare orders names.
func (n Name) Compare(o Name) int {
	return cmp.Or(cmp.Compare(n.World, o.World), cmp.Compare(n.Rank, o.Rank))
}

// Member is what a process says of itself.
type Member struct {
	Name
	PID      int32
	Host     uint64
	HostName [64]byte
}

func (m Member) String() string {
	return fmt.Sprintf("rank %d of another job (process %d on %s)", m.Rank, m.PID, bytes.TrimRight(m.HostName[:], "\x00"))
}

// Guests is a rank's table of the processes of other worlds. A connection lasts until one of its
// ends exits. The guest's number is used again once no group, message or request has it.
type Guests struct {
	Site
	Self Member

	first   int32 // the size of the world
	engine  *engine.Engine
	sockets *tcp.Endpoint
	lose    func(who Member, why error)

	changing sync.Mutex // held while the engine is told of a change

	mu     sync.Mutex // may be taken under the engine's lock
	all    []*guest   // by number from first; nil if that is vacant
	byName map[Name]*guest
}

type guest struct {
	Member
	peer    int32
	hold    weak.Pointer[hold]
	dialing sync.Mutex

	// Under mu:
	linked, gone bool
	lost         error // it went without a farewell
	comms        int
}

// hold is alive while a group has the guest.
type hold struct{ *guest }

// NewGuests prepares an engine for guests. It calls lose, from any goroutine, for one that has gone and is needed.
func NewGuests(e *engine.Engine, site Site, self Member, worldSize int, lose func(who Member, why error)) (*Guests, error) {
	g := &Guests{Site: site, Self: self, first: int32(worldSize), engine: e, lose: lose, byName: map[Name]*guest{}}
	g.sockets = tcp.NewKeeper(site.Settings, admitter{&e.Net})
	return g, e.Net.AllowDynamicPeers(func(peer int32, why error) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if u := g.at(peer); u != nil {
			go g.seeOff(u, why, why != nil && (errors.Is(why, engine.ErrAwaited) || u.comms > 0 || e.Net.Needs(peer)))
		}
	})
}

// admitter is the engine as a tcp.Owner.
type admitter struct{ *engine.Network }

func (a admitter) UseSocket(peer, fd int) { a.ConnectDynamicPeer(int32(peer), fd) }

func (g *Guests) at(peer int32) *guest { return g.all[peer-g.first] }

func (g *Guests) seeOff(u *guest, why error, needed bool) {
	if !errors.Is(why, engine.ErrAwaited) {
		g.changing.Lock()
		g.sockets.Drop(int(u.peer))
		g.mu.Lock()
		delete(g.byName, u.Name)
		u.gone, u.lost, needed = true, why, needed || why != nil && u.comms > 0
		g.mu.Unlock()
		g.changing.Unlock()
	}
	if needed {
		g.lose(u.Member, why)
	}
}

// Group returns the group of the members, with a number for each that is new.
func (g *Guests) Group(members []Member) (*group.Group, error) {
	g.changing.Lock()
	defer g.changing.Unlock()
	g.sweep()
	peers, vacant := make([]int32, len(members)), 0
	var holds []*hold
	for i, m := range members {
		if m.World == g.Self.World {
			peers[i] = m.Rank
			if m.Rank < 0 || m.Rank >= g.first {
				return nil, fmt.Errorf("the other side names rank %d of this world, which has %d", m.Rank, g.first)
			}
			continue
		}
		u := g.byName[m.Name] // which changes only under both locks
		if u == nil {
			for vacant < len(g.all) && g.all[vacant] != nil {
				vacant++
			}
			u = (&guest{Member: m, peer: g.first + int32(vacant)})
			if vacant == len(g.all) {
				if _, err := g.engine.Net.AddDynamicPeer(); err != nil {
					return nil, err
				}
			}
			g.enter(u)
		}
		h := u.hold.Value()
		if h == nil {
			h = &hold{u}
			u.hold = weak.Make(h)
		}
		g.engine.Net.MetAgain(u.peer)
		peers[i], holds = u.peer, append(holds, h)
	}
	return group.Holding(peers, holds), nil
}

func (g *Guests) enter(u *guest) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if int(u.peer-g.first) == len(g.all) {
		g.all = append(g.all, nil)
	}
	g.all[u.peer-g.first], g.byName[u.Name] = u, u
}

// sweep frees the numbers of those that have gone, or never came.
func (g *Guests) sweep() {
	var idle []int32
	for _, u := range g.all {
		if u != nil && (u.gone || !u.linked) && u.hold.Value() == nil {
			idle = append(idle, u.peer)
		}
	}
	vacant := g.engine.Net.Reclaim(idle)
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, peer := range vacant {
		if u := g.at(peer); g.byName[u.Name] == u {
			delete(g.byName, u.Name)
		}
		g.all[peer-g.first] = nil
	}
}

// NameOf returns the name of a peer that a group has.
func (g *Guests) NameOf(peer int32) Name {
	if peer < g.first {
		return Name{g.Self.World, peer}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.at(peer).Name
}

// Count counts a communicator in, with 1, or out, with -1. While it is in, its guests are needed.
func (g *Guests) Count(members *group.Group, change int) {
	for _, u := range g.of(members) {
		g.mu.Lock()
		u.comms += change
		if change > 0 && u.lost != nil {
			go g.lose(u.Member, u.lost)
		}
		g.mu.Unlock()
	}
}

// of returns a group's guests by their ranks.
func (g *Guests) of(members *group.Group) map[int]*guest {
	g.mu.Lock()
	defer g.mu.Unlock()
	found := map[int]*guest{}
	for rank, peer := range members.Peers() {
		if peer >= g.first {
			found[rank] = g.at(peer)
		}
	}
	return found
}
