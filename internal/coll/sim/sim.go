// Package sim checks a collective by running all its ranks' plans on symbols
// instead of data. It is for tests.
//
// Every send is synchronous, which is the worst case for deadlock. One order of
// events stands for all: messages match in a fixed order, and a rank may not
// touch a span between starting its transfer and the next Wait, however soon
// the transfer in fact completes.
package sim

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// Call is the collective that the plans claim to carry out. Package coll lists
// the buffers of each kind.
type Call struct {
	Kind    plan.Kind
	Root    int
	InPlace bool
	Nodes   []int32 // by rank; nil for one
	// Long says which items of a PostShort go as messages.
	Long func(rank, item int) bool
	// Specs, by rank, takes the place of what the kind means, in a neighborhood or intercommunicator collective.
	Specs []Spec
}

// Spec says how many items a rank has in In, and what each item of its Out must get.
type Spec struct {
	In  int
	Out []Origin
}

// Origin is an item of the input of ranks First to End-1, combined. The zero Origin leaves an item of Out alone.
type Origin struct{ First, End, Item int }

// Cost holds the worst figures over all ranks.
type Cost struct {
	Rounds   int     // messages in the longest chain, each sent after the one before arrived
	Steps    int     // in a plan
	Messages int     // the most that a rank sends or receives; a post counts as one
	Items    float64 // the same, in items
	OffNode  int     // the most messages that one node receives from other nodes
	Temps    int     // items in Temp
}

// The errors that Run finds.
var (
	ErrMalformed = errors.New("malformed plan")
	ErrUnset     = errors.New("read of an unset block")
	ErrReadOnly  = errors.New("write to a read-only buffer")
	ErrInFlight  = errors.New("use of a block in flight")
	ErrOverlap   = errors.New("spans overlap")
	ErrSize      = errors.New("sizes differ")
	ErrOrder     = errors.New("combination outside the reduction tree")
	ErrDeadlock  = errors.New("deadlock")
	ErrLeftOver  = errors.New("transfer left over")
	ErrResult    = errors.New("wrong result")
)

// world is a collective under way.
type world struct {
	Call
	size, parts int32
	ranks       []*rank
	runnable    []*rank
	offNode     map[int32]int // messages from other nodes, by node
	posts       map[postName]*post
	unmatched   map[route][]transfer // all sends or all receives, oldest first
}

// Run runs one plan for each rank, and returns the first mistake that it finds.
func Run(c Call, plans []*plan.Plan) (Cost, error) {
	w := &world{Call: c, size: int32(len(plans)), parts: plans[0].Parts, unmatched: map[route][]transfer{}, posts: map[postName]*post{}, offNode: map[int32]int{}}
	for id, p := range plans {
		if p.Parts < 1 || p.Parts != w.parts || c.Kind.IsVector() && p.Parts != 1 || p.Temps < 0 {
			return Cost{}, fmt.Errorf("rank %d: %w: Parts is %d (%d on rank 0) and Temps %d", id, ErrMalformed, p.Parts, w.parts, p.Temps)
		}
		w.ranks = append(w.ranks, w.newRank(int32(id), p))
	}
	w.runnable = append(w.runnable, w.ranks...)
	for len(w.runnable) > 0 {
		r := w.runnable[0]
		w.runnable = w.runnable[1:]
		if err := r.advance(); err != nil && !errors.Is(err, errUnposted) {
			return Cost{}, fmt.Errorf("rank %d, step %d %+v: %w", r.id, r.next, r.plan.Steps[r.next], err)
		}
	}
	if err := cmp.Or(w.checkPosts(), w.checkAllMatched()); err != nil {
		return Cost{}, err
	}
	var cost Cost
	for _, r := range w.ranks {
		if err := r.checkResult(); err != nil {
			return Cost{}, fmt.Errorf("rank %d: %w", r.id, err)
		}
		cost = Cost{
			Rounds:   max(cost.Rounds, r.known.round),
			Steps:    max(cost.Steps, len(r.plan.Steps)),
			Messages: max(cost.Messages, r.sent.messages, r.received.messages),
			Items:    max(cost.Items, float64(max(r.sent.blocks, r.received.blocks))/float64(w.parts)),
			OffNode:  max(cost.OffNode, w.offNode[r.node()]),
			Temps:    max(cost.Temps, int(r.plan.Temps)),
		}
	}
	return cost, nil
}
