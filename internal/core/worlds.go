package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/group"
	"github.com/tutti-mpi/tutti/internal/meet"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
	"github.com/tutti-mpi/tutti/internal/spawn"
	"github.com/tutti-mpi/tutti/internal/transport"
)

// A communicator is mixed if its ranks are of several worlds. Each numbers the others' processes
// in its own way, so whatever they must agree on goes by names. They share no memory.

// outside is what a process has for its dealings with other worlds.
type outside struct {
	opening sync.Mutex
	guests  *meet.Guests // nil until the first of those; set before any group has a guest
	ports   sync.Map     // that are open, by name
	keeper  *spawn.Keeper
	ending  sync.Once

	naming    sync.Mutex
	published map[string]string // by this process: ports by service
}

// openOutside prepares the process for guests. The caller does not hold the engine's lock.
func (p *Process) openOutside() (*meet.Guests, error) {
	o := &p.outside
	o.opening.Lock()
	defer o.opening.Unlock()
	if o.guests != nil {
		return o.guests, nil
	}
	site := meet.Site{Host: transport.HostID(), Settings: p.Settings}
	self := meet.Member{Name: meet.Name{World: p.place.WorldID(p.Engine), Rank: p.Peer()}, PID: int32(os.Getpid()), Host: site.Host}
	host, _ := os.Hostname() // only messages use it
	copy(self.HostName[:], host)
	guests, err := meet.NewGuests(p.Engine, site, self, p.size, p.loseGuest)
	if err != nil {
		return nil, err
	}
	o.guests, o.keeper = guests, &spawn.Keeper{Ask: p.answerChild, End: p.Abort, Say: func(text string) { fmt.Fprintln(os.Stderr, "tutti:", text) }}
	return guests, nil
}

// loseGuest ends the job.
func (p *Process) loseGuest(who meet.Member, why error) {
	p.outside.ending.Do(func() {
		if errors.Is(why, engine.ErrClosed) || errors.Is(why, engine.ErrAwaited) {
			time.Sleep(transport.BlameDelay)
		}
		if bootstrap.Interrupted(p.Launcher) {
			return
		}
		fmt.Fprintf(os.Stderr, "tutti: %s: lost %v: %v\n", p.Name(), who, why)
		p.Abort(1)
	})
}

// hasGuests reports whether a group has a process of another world.
func (p *Process) hasGuests(g *group.Group) bool {
	return g.Holds() && slices.ContainsFunc(g.Peers(), func(peer int32) bool { return int(peer) >= p.size })
}

// Mixed reports whether the communicator's ranks are of several worlds.
func (c *Comm) Mixed() bool { return c.whole().mixed }

// mix counts a mixed communicator in. No profile has all its ranks, so it gets no journal.
func (c *Comm) mix() {
	c.mixed, c.counted, c.Logged = true, true, -1
	c.p.outside.guests.Count(c.group, 1)
}

// unmix counts it out. It wants the engine's lock.
func (c *Comm) unmix() {
	if c.counted {
		c.counted = false
		c.p.outside.guests.Count(c.group, -1)
	}
}

// newContext returns one for a communicator that is made from c.
func (c *Comm) newContext() uint64 {
	if c.Mixed() {
		return randomContext()
	}
	return c.p.newContext()
}

// randomContext has 62 random bits, and is never one that a world makes for itself.
func randomContext() uint64 { return sys.Random()<<1 | meetingContext }

// comparePeers orders two processes as every other would.
func (p *Process) comparePeers(a, b int32) int {
	if int(max(a, b)) < p.size {
		return cmp.Compare(a, b)
	}
	return p.outside.guests.NameOf(a).Compare(p.outside.guests.NameOf(b))
}

// namesOf returns a group's members, as all of them would, for package binary.
func (p *Process) namesOf(g *group.Group) any {
	if !p.hasGuests(g) {
		return g.Peers()
	}
	var names []meet.Name
	for _, peer := range g.Peers() {
		names = append(names, p.outside.guests.NameOf(peer))
	}
	return names
}

// nodes returns a name for the node of each rank. In a mixed communicator each has its own.
func (c *Comm) nodes() []int32 {
	if c.Mixed() {
		return c.Peers
	}
	return c.p.place.NodesOf(c.Peers)
}

// firstOf returns the lowest rank of all who take part in c's collectives whose peer is one of those.
func (c *Comm) firstOf(is func(peer int32) bool) int { return slices.IndexFunc(c.whole().Peers, is) }

// SplitWorlds is Split by the ranks' worlds.
func (c *Comm) SplitWorlds(key int, caller uintptr) (*Comm, error) {
	return c.Split(c.firstOf(func(peer int32) bool { return int(peer) < c.p.size }), key, caller)
}

// Disconnect is for a communicator that has been released. It returns when no rank needs another for it.
func (c *Comm) Disconnect(caller uintptr) error {
	p, whole := c.p, c.whole()
	finish := func() error {
		if err := p.Engine.Enter(); err != nil {
			return err
		}
		defer p.Engine.Unlock()
		for _, a := range slices.Clone(p.agreements) {
			if a.on == whole && whole.mixed {
				if err := p.conclude(a); err != nil {
					return err
				}
			}
		}
		_, err := p.until(context.Background(), true, func() bool { return !p.Engine.Net.HasFreedTransfers(c.Context) })
		p.Engine.Flush()
		return err
	}
	if err := finish(); err != nil {
		return err
	}
	if err := c.Barrier(caller); err != nil {
		return err
	}
	return finish()
}

// serveGuests finishes the sends to other worlds, which the world's barriers do not cover. Any other session finishes all its own.
func (s *Session) serveGuests() error {
	p := s.p
	if s.World == nil {
		return nil
	}
	if err := p.Engine.Enter(); err != nil {
		return err
	}
	defer p.Engine.Unlock()
	_, err := p.until(context.Background(), true, func() bool { return !p.Engine.Net.SendsToDynamicPeers() })
	return err
}

// closeOutside is for the end of the last session. It waits for the spawned jobs that nobody else would.
func (p *Process) closeOutside() error {
	o := &p.outside
	p.withdrawNames()
	o.ports.Range(func(name, _ any) bool {
		_ = p.ClosePort(name.(string)) // it is open
		return true
	})
	if o.keeper == nil {
		return nil
	}
	return p.Engine.Net.Await(func() error {
		o.keeper.Wait()
		return nil
	})
}
