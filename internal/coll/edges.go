package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// Edges describes a collective in which a rank only sends to some ranks and receives from others: a
// neighborhood collective, or one that moves data across an intercommunicator.
//
// Cost: 1 round; a message for each edge.
type Edges struct {
	// Item i of Out comes from Sources[i]. In a kind that scatters, item i of In goes to Targets[i];
	// otherwise all targets get item 0. A negative rank is left out.
	Sources, Targets []int
	// Paired says that edges come in pairs, and that what a rank sends along one
	// arrives along the other. That matters when both lead to the same rank.
	Paired bool
}

// Plan returns the rank's steps for a kind of call. A rank may be its own peer.
func (e Edges) Plan(kind plan.Kind) *plan.Plan {
	b := newBuilder(Call{Kind: kind})
	for i, target := range e.Targets {
		if !kind.Scatters() {
			i = 0
		}
		if target >= 0 {
			b.send(target, b.in(i, 1))
		}
	}
	for i := range e.Sources {
		if e.Paired {
			i ^= 1
		}
		if e.Sources[i] >= 0 {
			b.recv(e.Sources[i], b.out(i, 1))
		}
	}
	return b.finish()
}
