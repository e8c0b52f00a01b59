package sim

import (
	"fmt"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// This file says what each kind of collective means.

// shape returns the items in a rank's In and Out if the call is not in place.
func (r *rank) shape() (in, out int32) {
	atRoot := func(items int32) int32 {
		if r.isRoot() {
			return items
		}
		return 0
	}
	if r.Specs != nil {
		return int32(r.Specs[r.id].In), int32(len(r.Specs[r.id].Out))
	}
	switch r.Kind {
	case plan.Barrier:
		return 0, 0
	case plan.Bcast:
		return 0, 1
	case plan.Gather, plan.Gatherv:
		return 1, atRoot(r.size)
	case plan.Scatter, plan.Scatterv:
		return atRoot(r.size), 1
	case plan.Allgather, plan.Allgatherv:
		return 1, r.size
	case plan.Alltoall, plan.Alltoallv:
		return r.size, r.size
	case plan.ReduceTo:
		return 1, atRoot(1)
	case plan.ReduceScatterBlock, plan.ReduceScatter:
		return r.size, 1
	}
	return 1, 1
}

func (r *rank) isRoot() bool { return int(r.id) == r.Root }

// setUp makes the buffers and puts the rank's input in them.
func (r *rank) setUp() {
	in, out := r.shape()
	cells := func(items int32) []cell { return make([]cell, items*r.parts) }
	r.buffers = [3][]cell{plan.In: cells(in), plan.Out: cells(out), plan.Temp: cells(r.plan.Temps)}
	input := r.buffers[plan.In]
	switch {
	case r.Kind == plan.Bcast && r.isRoot():
		input = r.buffers[plan.Out]
	case !r.InPlace || in == 0 || out == 0:
	case r.Kind == plan.Alltoall || r.Kind == plan.Alltoallv || r.Kind == plan.ReduceScatterBlock || r.Kind == plan.ReduceScatter:
		r.buffers[plan.Out] = input[:out*r.parts]
	case r.Kind == plan.Scatter || r.Kind == plan.Scatterv:
		r.buffers[plan.Out] = nil
	case r.Kind.Reduces():
		input, r.buffers[plan.In] = r.buffers[plan.Out], nil
	default:
		input, r.buffers[plan.In] = r.buffers[plan.Out][r.id*r.parts:][:r.parts], nil
	}
	for block := range input {
		input[block].value = inputOf(r.id, int32(block))
	}
}

// keepsOut reports whether Out must not be written.
func (r *rank) keepsOut() bool {
	return r.Kind == plan.Bcast && r.isRoot() || r.Kind == plan.Exscan && r.id == 0
}

// want returns what a block of Out must hold in the end.
func (r *rank) want(block int32) value {
	item, part := block/r.parts, block%r.parts
	if r.Specs != nil {
		o := r.Specs[r.id].Out[item]
		return value{int32(o.First), int32(o.End), int32(o.Item)}
	}
	own := r.id*r.parts + part // in a row with an item for each rank
	switch r.Kind {
	case plan.Bcast:
		return inputOf(int32(r.Root), part)
	case plan.Gather, plan.Gatherv, plan.Allgather, plan.Allgatherv:
		return inputOf(item, part)
	case plan.Scatter, plan.Scatterv:
		return inputOf(int32(r.Root), own)
	case plan.Alltoall, plan.Alltoallv:
		return inputOf(item, own)
	case plan.ReduceScatterBlock, plan.ReduceScatter:
		return value{0, r.size, own}
	case plan.Scan:
		return value{0, r.id + 1, part}
	case plan.Exscan:
		return value{0, r.id, part}
	}
	return value{0, r.size, part}
}

// sizeOf returns a number that two blocks share only if they are of one size
// whatever the counts.
func (r *rank) sizeOf(s plan.Span, i int32) int32 {
	switch buffer, block := s.Buffer, s.First+i; {
	case !r.Kind.IsVector() || r.Specs != nil:
		return block % r.parts
	case buffer == plan.Posted:
		origin := r.postOf(s).origin
		return origin.owner.sizeOf(origin.span, block)
	case buffer == plan.Temp && r.Kind == plan.Alltoallv:
		return r.id*r.size + s.From
	case buffer == plan.Temp && r.Kind != plan.ReduceScatter:
		return -1 - r.id // there is no one item of Out to take a size from
	case r.Kind == plan.Alltoallv && buffer == plan.In:
		return r.id*r.size + block
	case r.Kind == plan.Alltoallv:
		return block*r.size + r.id
	case buffer != plan.Temp && len(r.buffers[buffer]) == int(r.size):
		return block
	}
	return r.id
}

func (r *rank) checkResult() error {
	if r.Kind == plan.Barrier {
		return r.checkSynchronized()
	}
	if r.keepsOut() {
		return nil
	}
	for block, c := range r.buffers[plan.Out] {
		if want := r.want(int32(block)); c.value != want {
			return fmt.Errorf("%w: block %d of Out holds %v, want %v", ErrResult, block, c.value, want)
		}
	}
	return nil
}

func (r *rank) checkSynchronized() error {
	for peer := range int(r.size) {
		if r.known.entered.Bit(peer) == 0 {
			return fmt.Errorf("%w: it can leave the barrier before rank %d enters", ErrResult, peer)
		}
	}
	return nil
}
