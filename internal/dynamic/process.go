// Package dynamic implements MPI's dynamic processes: spawning (spawn.go), connect and accept (connect.go), and
// published names (names.go). Start with Process.
//
// Each way of connecting two groups gives their leaders a stream, over which the groups run one handshake
// (handshake.go). In it every pair of processes from different worlds gets a socket (peers_connect.go), which makes
// each a dynamic peer of the other's engine (peers.go). In a fault-tolerant job, arbiter.go tells a dead peer from a cut link.
//
// Every listener has a random secret, which is part of its address. A client proves that it knows the secret (see
// package secure) before anything else is read.
//
// No function here is called under the engine's lock, unless it says so.
package dynamic

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
	"github.com/tutti-mpi/tutti/internal/spawn"
	"github.com/tutti-mpi/tutti/internal/transport"
)

// Process is a rank's state for dealing with other worlds. It implements core.Worlds.
type Process struct {
	p         *core.Process
	parent    spawn.StandaloneParent // supervises the jobs that this rank spawns, unless its launcher does
	ports     sync.Map               // that are open, by name
	published sync.Map               // the port of each service that this process has published
	ending    sync.Once
	arbiter   arbiter

	opening sync.Mutex
	peers   *peerTable // nil until it is first needed, which is before any group has a dynamic peer
}

// Attach lets a rank deal with other worlds. It opens nothing until the rank does.
func Attach(p *core.Process) {
	d := &Process{p: p}
	d.arbiter = arbiter{started: time.Now().UnixNano(), exit: d.exitAfterCut}
	d.parent = spawn.StandaloneParent{Ask: d.answerChild, Abort: p.Abort, Print: func(text string) { fmt.Fprintln(os.Stderr, "tutti:", text) }}
	p.Worlds = d
}

// Of returns what Attach has given a rank.
func Of(p *core.Process) *Process { return p.Worlds.(*Process) }

// open prepares the engine for dynamic peers, if that has not been done, and returns their table.
func (d *Process) open() (*peerTable, error) {
	d.opening.Lock()
	defer d.opening.Unlock()
	if d.peers != nil {
		return d.peers, nil
	}
	p := d.p
	self := identity{PeerName: core.PeerName{World: p.WorldID(), Rank: p.Peer()}, PID: int32(os.Getpid()), Host: transport.HostID()}
	name, _ := os.Hostname() // only messages use it
	copy(self.HostName[:], name)
	peers, err := newPeerTable(p.Engine, localHost{self.Host, p.Settings}, self, p.Size(), d.peerLost, &d.arbiter)
	if err != nil {
		return nil, err
	}
	d.peers = peers
	return peers, nil
}

// peerLost ends the job, since it needs a dynamic peer that has gone.
func (d *Process) peerLost(who identity, why error) {
	d.ending.Do(func() {
		if errors.Is(why, engine.ErrClosed) || errors.Is(why, engine.ErrAwaited) {
			time.Sleep(transport.LauncherDelay)
		}
		if bootstrap.Interrupted(d.p.Launcher) {
			return
		}
		fmt.Fprintf(os.Stderr, "tutti: %s: lost %v: %v\n", d.p.Name(), who, why)
		d.p.Abort(1)
	})
}

// exitAfterCut ends this rank alone, in a fault-tolerant job.
func (d *Process) exitAfterCut(other core.PeerName) {
	sys.Die(fmt.Sprintf("tutti: %s: the connection to rank %d of another job is cut, and other ranks still reach both; this one started later, so it exits\n", d.p.Name(), other.Rank))
}

// Active implements core.Worlds.
func (d *Process) Active() bool {
	d.opening.Lock()
	defer d.opening.Unlock()
	return d.peers != nil
}

// Name implements core.Worlds.
func (d *Process) Name(peer int32) core.PeerName { return d.peers.nameOf(peer) }

// CountComm implements core.Worlds.
func (d *Process) CountComm(g *group.Group, change int) { d.peers.countComm(g, change) }

// Close implements core.Worlds.
func (d *Process) Close() error {
	d.unpublishOwnPorts()
	for name := range d.ports.Range {
		_ = d.ClosePort(name.(string)) // it is open
	}
	if !d.Active() {
		return nil
	}
	return d.p.Engine.Net.Await(func() error {
		d.parent.Wait()
		return nil
	})
}
