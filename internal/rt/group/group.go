// Package group implements MPI's groups: ordered sets of peers. A peer is an
// index in the engine's table of processes.
package group

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
)

// Special ranks. The numbers are MPICH's.
const (
	Undefined = -32766 // the rank of a peer that is not a member
	ProcNull  = -1     // translates to itself
)

// Group is an ordered set of peers. It never changes.
type Group struct {
	peers  []int32
	byPeer []int32 // the ranks, in the order of their peers; nil if the peers are consecutive, as the world's are
	holds  any     // kept alive as long as the group
}

// Empty is the group with no members. Every empty result is this one.
var Empty = &Group{}

// Size returns the number of members.
func (g *Group) Size() int { return len(g.peers) }

// Peers returns the members by rank. The caller must not change the slice.
func (g *Group) Peers() []int32 { return g.peers }

// Retains reports whether the group keeps any dynamic peers alive.
func (g *Group) Retains() bool { return g.holds != nil }

// Rank returns the rank of peer, or Undefined.
func (g *Group) Rank(peer int32) int {
	if g.byPeer == nil && len(g.peers) > 0 {
		if rank := int(peer) - int(g.peers[0]); rank >= 0 && rank < len(g.peers) {
			return rank
		}
	}
	for ranks := g.byPeer; len(ranks) > 0; {
		switch middle := len(ranks) / 2; {
		case g.peers[ranks[middle]] < peer:
			ranks = ranks[middle+1:]
		case g.peers[ranks[middle]] > peer:
			ranks = ranks[:middle]
		default:
			return int(ranks[middle])
		}
	}
	return Undefined
}

// Translate gives, for each of the ranks of g, the same peer's rank in to, or Undefined. After an error it has given none.
func (g *Group) Translate(ranks []int32, to *Group, translated []int32) error {
	for _, rank := range ranks {
		if rank != ProcNull && uint(rank) >= uint(len(g.peers)) {
			return g.check(int(rank))
		}
	}
	for i, rank := range ranks {
		if rank != ProcNull {
			rank = int32(to.Rank(g.peers[rank]))
		}
		translated[i] = rank
	}
	return nil
}

func (g *Group) check(rank int) error {
	if rank < 0 || rank >= g.Size() {
		return gocall.Errorf(fault.Rank, "rank %d is not in a group of size %d", rank, g.Size())
	}
	return nil
}

// Relation is the result of Compare.
type Relation int

// The relations. The numbers are MPICH's, where 1 is for communicators alone.
const (
	Ident   Relation = 0 // the same members in the same order
	Similar Relation = 2 // the same members in another order
	Unequal Relation = 3
)

// Compare returns how g relates to h.
func (g *Group) Compare(h *Group) Relation {
	switch {
	case g == h:
		return Ident
	case g.Size() != h.Size():
		return Unequal
	}
	relation := Ident
	for rank, peer := range g.peers {
		switch {
		case h.peers[rank] == peer:
		case h.Rank(peer) == Undefined:
			return Unequal
		default:
			relation = Similar
		}
	}
	return relation
}
