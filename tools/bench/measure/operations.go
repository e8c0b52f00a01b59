package measure

import (
	"strings"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// operation is an operation that is timed at each size. Rooted collectives have their root at rank 0.
type operation struct {
	name string
	kind plan.Kind
	// shape returns the items that a rank sends, and those that it must receive.
	shape func(w *workload) (out, in []pattern)

	pair    func(w *workload) step // set for point to point, which has no kind
	network bool                   // the pair are on different nodes
	byHand  []substitute
}

// substitute gets a collective's result from other operations.
type substitute struct {
	name string
	call func(w *workload) step
}

var operations = []*operation{
	{name: "latency_node", shape: pingPongShape, pair: pingPong},
	{name: "latency_network", shape: pingPongShape, pair: pingPong, network: true},
	{name: "bandwidth_node", shape: streamShape, pair: stream},
	{name: "bandwidth_network", shape: streamShape, pair: stream, network: true},
	{name: "barrier", kind: plan.Barrier, shape: func(*workload) (out, in []pattern) { return nil, nil }},
	{name: "bcast", kind: plan.Bcast, byHand: []substitute{{"send loop", sendLoop}, {"scatter+allgather", scatterAllgather}},
		shape: func(w *workload) (out, in []pattern) {
			return only(w.rank == 0, sentBy(0, 1)), only(w.rank != 0, sentBy(0, 1))
		}},
	{name: "reduce", kind: plan.ReduceTo, shape: func(w *workload) (out, in []pattern) {
		return sentBy(w.rank, 1), only(w.rank == 0, []pattern{summed(w.ranks, 0)})
	}},
	{name: "allreduce", kind: plan.Allreduce, byHand: []substitute{{"reduce+bcast", reduceBcast}},
		shape: func(w *workload) (out, in []pattern) { return sentBy(w.rank, 1), []pattern{summed(w.ranks, 0)} }},
	{name: "gather", kind: plan.Gather, shape: func(w *workload) (out, in []pattern) {
		return sentBy(w.rank, 1), only(w.rank == 0, fromEach(w.ranks, 0))
	}},
	{name: "scatter", kind: plan.Scatter, shape: func(w *workload) (out, in []pattern) {
		return only(w.rank == 0, sentBy(0, w.ranks)), []pattern{sent(0, w.rank)}
	}},
	{name: "allgather", kind: plan.Allgather, shape: func(w *workload) (out, in []pattern) {
		return sentBy(w.rank, 1), fromEach(w.ranks, 0)
	}},
	{name: "alltoall", kind: plan.Alltoall, shape: func(w *workload) (out, in []pattern) {
		return sentBy(w.rank, w.ranks), fromEach(w.ranks, w.rank)
	}},
	{name: "reduce_scatter", kind: plan.ReduceScatterBlock, shape: func(w *workload) (out, in []pattern) {
		return sentBy(w.rank, w.ranks), []pattern{summed(w.ranks, w.rank)}
	}},
	{name: "scan", kind: plan.Scan, shape: func(w *workload) (out, in []pattern) {
		return sentBy(w.rank, 1), []pattern{summed(w.rank+1, 0)}
	}},
}

// family returns the name by which a user chooses the operation.
func (op *operation) family() string {
	if op.pair == nil {
		return op.name
	}
	family, _, _ := strings.Cut(op.name, "_")
	return family
}

// maxItems returns the most items that any rank needs in a buffer.
func (op *operation) maxItems(ranks int) int {
	switch op.kind {
	case plan.Gather, plan.Scatter, plan.Allgather, plan.Alltoall, plan.ReduceScatterBlock:
		return ranks
	}
	return 1
}

// sentBy returns the patterns of a rank's first count items.
func sentBy(rank, count int) (list []pattern) {
	for item := range count {
		list = append(list, sent(rank, item))
	}
	return list
}

// fromEach returns one item of every rank.
func fromEach(ranks, item int) (list []pattern) {
	for rank := range ranks {
		list = append(list, sent(rank, item))
	}
	return list
}

func only(when bool, list []pattern) []pattern {
	if when {
		return list
	}
	return nil
}
