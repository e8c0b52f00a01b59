// Package transport finds out which of a job's ranks share a node, and gives a
// rank its ways to the others: shared memory, and TCP or a fabric.
package transport

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/engine"
	"github.com/tutti-mpi/tutti/internal/pmi"
	"github.com/tutti-mpi/tutti/internal/settings"
	"github.com/tutti-mpi/tutti/internal/transport/shm"
)

// Place is a rank's place in its job.
type Place struct {
	Size    int
	Members []int32 // the ranks of its node, in order
	Index   int     // its own among them
	Memory  int     // the file that they share
	Apart   bool    // they talk over the network all the same
	Network *Network
}

// Alone returns the places of a job whose ranks are all in this process, but for Memory.
func Alone(rank, size int) Place {
	p := Place{Size: size, Members: make([]int32, size), Index: rank}
	for i := range p.Members {
		p.Members[i] = int32(i)
	}
	return p
}

// Find is called by every rank of a job. If the place has a Network, that must then be started.
func Find(launcher *pmi.Client, values settings.Values) (p Place, err error) {
	nodes, err := nodesOf(launcher)
	if err != nil {
		return p, err
	}
	p.Size = launcher.Size
	for rank, node := range nodes {
		if rank == launcher.Rank {
			p.Index = len(p.Members)
		}
		if node == nodes[launcher.Rank] {
			p.Members = append(p.Members, int32(rank))
		}
	}
	p.Apart = p.Size > 1 && !values.Transports.Has(settings.SharedMemory)
	if spans := len(p.Members) < p.Size; spans || p.Apart {
		if p.Network, err = publish(launcher, values, spans); err != nil {
			return p, err
		}
	}
	p.Memory, err = shm.Share(launcher, shm.Node{Leader: int(p.Members[0]), Index: p.Index, Ranks: len(p.Members), Apart: p.Apart})
	return p, err
}

// Engine returns the part of an engine's configuration that follows from the place.
func (p Place) Engine() engine.Config {
	return engine.Config{FD: p.Memory, Offset: shm.EngineOffset, Peers: p.Size, Members: p.Members, Index: p.Index, Apart: p.Apart}
}

func nodesOf(launcher *pmi.Client) ([]int32, error) {
	if launcher.Size == 1 {
		return []int32{0}, nil
	}
	if nodes, err := launcher.Nodes(); nodes != nil || err != nil {
		return nodes, err
	}
	// The launcher does not say, so each rank must ask about every other.
	key := func(rank int) string { return "tutti-node-" + strconv.Itoa(rank) }
	if err := launcher.Put(key(launcher.Rank), nodeName()); err != nil {
		return nil, err
	}
	if err := launcher.Barrier(); err != nil {
		return nil, err
	}
	nodes, numbers := make([]int32, launcher.Size), map[string]int32{}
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

// nodeName is the same for the processes that can reach one another's Unix sockets.
// What cannot be read stays blank, and the rest tells hosts apart.
func nodeName() string {
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	var namespace unix.Stat_t
	_ = unix.Stat("/proc/self/ns/net", &namespace)
	return fmt.Sprintf("%x/%s/%d", host, strings.TrimSpace(string(boot)), namespace.Ino)
}
