package coll

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/plan"
)

// The rules come from a model. With a CPU for each rank, a small message takes
// 100 ns to arrive and 30 ns of CPU at each end, and copies run at 10 GB/s. On a
// crowded node each dependent round also costs 2 µs for every runnable rank.
// All bounds on bytes are powers of two, as size classes are.
const (
	tiny   = 64       // copying it a few times more is cheaper than a message
	small  = 512      // a message costs about as much as its bytes
	medium = 8 << 10  // longer messages wait for their receiver
	large  = 64 << 10 // a copy outlasts a trip through the scheduler

	few = 8 // ranks that one can message in the time of an extra round
)

// Choose returns the algorithm for a call. It reads only what all ranks know
// alike: the kind, size, size class, crowding and whether there is a network.
func Choose(c Call) *Algorithm {
	s := shape{ranks: c.Size, bytes: 1 << min(c.SizeClass, 40) >> 1, crowded: c.Crowded}
	if a := s.overNetwork(c.Kind); c.Network && a != nil {
		return a
	}
	switch c.Kind {
	case plan.Barrier:
		return s.barrier()
	case plan.Bcast:
		return s.bcast()
	case plan.Gather:
		return s.treeOrFlat(gatherTree8, gatherFlat)
	case plan.Scatter:
		return s.treeOrFlat(scatterTree8, scatterFlat)
	case plan.Allgather:
		return s.allgather()
	case plan.Alltoall:
		return s.alltoall()
	case plan.Alltoallv:
		return s.exchange()
	case plan.ReduceTo:
		return s.reduce()
	case plan.Allreduce:
		return s.allreduce()
	case plan.ReduceScatterBlock:
		return s.reduceScatter()
	case plan.ReduceScatter:
		return reduceScatterWindow8 // items may be large, so Temp must stay small
	default:
		return candidates[c.Kind][0]
	}
}

// shape is what a rule may look at.
type shape struct {
	ranks   int
	bytes   int // in an item, rounded down to a power of two
	crowded bool
}

// overNetwork returns nil where a network changes nothing. There a message takes
// as long as 8 KiB of payload, so it pays to relay items in fewer of them.
func (s shape) overNetwork(kind plan.Kind) *Algorithm {
	relayed := s.ranks > 4 && s.bytes*bits.Len(uint(s.ranks)) <= medium
	switch {
	case kind == plan.Alltoall && relayed:
		return alltoallBruck
	case kind == plan.Allgather && s.bytes < medium && !s.crowded:
		return allgatherBruck
	case kind == plan.ReduceScatterBlock && relayed:
		return reduceScatterTree4
	case kind == plan.Allreduce && s.bytes < large && (!s.crowded || s.ranks == 2):
		return allreduceDoubling
	case kind == plan.Barrier && !s.crowded:
		return barrierDissemination2
	}
	return nil
}

// splits reports whether each rank's block of an item is worth a message.
func (s shape) splits() bool { return s.bytes/s.ranks >= medium }

func (s shape) barrier() *Algorithm {
	if s.crowded && s.ranks > 4 {
		return barrierFlat
	}
	return barrierDissemination4
}

func (s shape) bcast() *Algorithm {
	switch {
	case s.crowded && s.bytes < large:
		return bcastFlat
	case s.crowded:
		return bcastTree4
	case s.bytes < small:
		return bcastTree8
	case s.ranks > 2 && s.bytes >= large && s.splits():
		return bcastScatterRing
	case s.bytes < medium:
		return bcastTree4
	}
	return bcastTree2
}

func (s shape) treeOrFlat(tree, flat *Algorithm) *Algorithm {
	if !s.crowded && s.ranks > 2*few && s.bytes < small {
		return tree
	}
	return flat
}

func (s shape) allgather() *Algorithm {
	switch {
	case s.crowded && s.ranks > 4 && s.bytes < small:
		return allgatherFlat
	case s.crowded || s.ranks <= few:
		return allgatherDirect
	case s.bytes < medium:
		return allgatherBruck
	}
	return allgatherRing
}

func (s shape) alltoall() *Algorithm {
	switch {
	case s.tinyAndMany():
		return alltoallBruck
	case !s.crowded && s.ranks > few && s.bytes >= large:
		return alltoallPairwise
	}
	return s.exchange()
}

// tinyAndMany reports whether relaying items beats a message to every rank.
func (s shape) tinyAndMany() bool {
	if s.crowded {
		return s.bytes < tiny && s.ranks > 32*few
	}
	return s.bytes < tiny && s.ranks > 2*few
}

func (s shape) exchange() *Algorithm {
	if s.crowded {
		return alltoallDirect
	}
	return alltoallWindow32
}

func (s shape) reduce() *Algorithm {
	switch {
	case s.crowded && s.bytes < medium:
		return reduceFlat
	case s.crowded && s.bytes < large:
		return reduceTree4
	case s.bytes < small:
		return reduceTree8
	case !s.crowded && s.ranks > 2 && s.splits():
		return reduceHalving
	}
	return reduceTree2
}

func (s shape) allreduce() *Algorithm {
	if !s.crowded || s.ranks <= 2 {
		if s.bytes < medium/2 {
			return allreduceDoubling
		}
		return allreduceHalving
	}
	switch {
	case s.bytes < medium:
		return allreduceFlat
	case s.bytes >= large && s.splits():
		return allreduceHalving
	}
	return allreduceTree4
}

func (s shape) reduceScatter() *Algorithm {
	switch {
	case s.tinyAndMany():
		return reduceScatterTree4
	case s.bytes < medium:
		return reduceScatterDirect
	case s.bytes < large:
		return reduceScatterWindow8
	}
	return reduceScatterPairwise
}
