// Package transport finds out which of a job's ranks share a node, and gives a
// rank its ways to the others: shared memory, and TCP or a fabric.
package transport

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/settings"
	"github.com/tutti-mpi/tutti/internal/transport/shm"
)

// Place is a rank's place in its job.
type Place struct {
	Members []int32  // the ranks of its node, in order
	Network *Network // or nil

	nodes       []int32 // by rank; nil if there is one
	size, index int
	memory      shm.Files
	apart       bool // they talk over the network all the same
	watched     bool // the launcher reads their notes

	foreign   bootstrap.Launcher // the launcher, unless it is Tutti's
	lines     map[int]int        // the lifelines' descriptors, by index
	lifelines []*os.File
	nextNode  int // the rank to watch there, or -1
	finished  atomic.Bool
}

// Local returns a place in a job whose ranks are all in this process. It takes the shared files over.
func Local(rank, size int, memory shm.Files) *Place {
	p := &Place{Members: make([]int32, size), size: size, index: rank, memory: memory, nextNode: -1}
	for i := range p.Members {
		p.Members[i] = int32(i)
	}
	return p
}

// Find is called by every rank of a job.
func Find(launcher bootstrap.Launcher, values settings.Values) (*Place, error) {
	nodes, err := nodesOf(launcher)
	if err != nil {
		return nil, err
	}
	p := &Place{nodes: nodes, size: launcher.Size(), nextNode: -1, apart: launcher.Size() > 1 && !values.Transports.Has(settings.SharedMemory)}
	for rank, node := range nodes {
		if rank == launcher.Rank() {
			p.index = len(p.Members)
		}
		if node == nodes[launcher.Rank()] {
			p.Members = append(p.Members, int32(rank))
		}
	}
	spans := len(p.Members) < p.size
	if spans || p.apart {
		p.Network, err = publish(launcher, values, spans)
		if err != nil {
			return nil, err
		}
	}
	supervisor, supervised := launcher.(bootstrap.Supervisor)
	if !supervised {
		p.foreign = launcher
		if spans && p.index == 0 {
			p.nextNode = nextNode(nodes, launcher.Rank())
		}
	}
	p.memory, p.lines, err = shm.Share(launcher, shm.Node{
		Leader: int(p.Members[0]), Index: p.index, Ranks: len(p.Members), Terms: values.Terms(), Lines: !supervised,
	})
	if err != nil || !supervised {
		return p, err
	}
	p.watched = supervisor.SameVersion()
	if p.watched && p.index == 0 {
		supervisor.ShareWaitStates(p.memory[0], shm.EngineOffset, len(p.Members))
	}
	if !p.watched && launcher.Rank() == 0 {
		fmt.Fprintln(os.Stderr, "tutti: this program was built with another version of Tutti than mpirun, which therefore cannot report a hang")
	}
	return p, nil
}

// NodesOf returns a name for the node of each peer.
func (p *Place) NodesOf(peers []int32) []int32 {
	nodes := make([]int32, len(peers))
	for i := 0; i < len(peers) && p.nodes != nil; i++ {
		nodes[i] = p.nodes[peers[i]]
	}
	return nodes
}

// Apart reports whether the ranks of a node talk over the network all the same.
func (p *Place) Apart() bool { return p.apart }

// nextNode returns the next rank that is the first of its node, going round.
func nextNode(nodes []int32, rank int) int {
	seen := map[int32]bool{}
	for next, node := range nodes {
		if next > rank && !seen[node] {
			return next
		}
		seen[node] = true
	}
	return 0
}

// Start waits for the node's other ranks, and returns the rank's engine and how many
// CPUs they have. It fills in the part of c that follows from the place.
func (p *Place) Start(c engine.Config, rank Rank) (e *engine.Engine, cpus int, err error) {
	p.holdLifelines(rank)
	c.Node.CPUs, err = shm.CountCPUs(p.memory[0], len(p.Members))
	if err != nil {
		return nil, 0, err
	}
	if err := p.memory.Describe(&c.Node); err != nil {
		return nil, 0, err
	}
	c.Peers = p.size
	c.Node.Members, c.Node.Index, c.Node.NetworkOnly = p.Members, p.index, p.apart
	if !p.watched {
		c.CurrentCall = nil
	}
	e = engine.New(c)
	if p.Network != nil {
		err = p.Network.start(e, rank)
	}
	return e, c.Node.CPUs, err
}

// Close releases all but the engine, which is closed.
func (p *Place) Close() {
	p.Finish()
	for _, line := range p.lifelines {
		line.Close()
	}
	if p.Network != nil {
		p.Network.close()
	}
	p.memory.Close()
}

func nodesOf(launcher bootstrap.Launcher) ([]int32, error) {
	if launcher.Size() == 1 {
		return []int32{0}, nil
	}
	if nodes, err := launcher.Nodes(); nodes != nil || err != nil {
		return nodes, err
	}
	// The launcher does not say, so each rank must ask about every other.
	key := func(rank int) string { return "tutti-node-" + strconv.Itoa(rank) }
	if err := launcher.Put(key(launcher.Rank()), nodeName()); err != nil {
		return nil, err
	}
	if err := launcher.Fence(); err != nil {
		return nil, err
	}
	nodes, numbers := make([]int32, launcher.Size()), map[string]int32{}
	for rank := range nodes {
		name, err := launcher.Get(key(rank))
		if err != nil {
			return nil, fmt.Errorf("rank %d does not use this version of Tutti: %w", rank, err)
		}
		if _, seen := numbers[name]; !seen {
			numbers[name] = int32(len(numbers))
		}
		nodes[rank] = numbers[name]
	}
	return nodes, nil
}

// HostID stands for nodeName, and is not 0.
func HostID() uint64 {
	h := fnv.New64a()
	h.Write([]byte(nodeName()))
	return h.Sum64() | 1
}

// WorldID returns a random number that all the job's ranks have, and that gives no secret away.
func (p *Place) WorldID(e *engine.Engine) uint64 {
	if p.Network == nil {
		return e.Node.Token()
	}
	secret, _ := p.Network.secret() // the rank has not started without it
	return binary.LittleEndian.Uint64(secret.Sign("world"))
}

// nodeName is the same for the processes that can reach one another's Unix sockets.
// What cannot be read stays blank, and the rest tells hosts apart.
func nodeName() string {
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	var namespace unix.Stat_t
	_ = unix.Stat("/proc/self/ns/net", &namespace)
	return fmt.Sprintf("%x/%s/%d", host, strings.TrimSpace(string(boot)), namespace.Ino)
}
