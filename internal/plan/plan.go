// Package plan is the language that collective algorithms are written in.
// Package coll writes plans; the engine and the simulator run them.
//
// A plan names no address and no count, so one plan serves many calls. It sees
// each buffer as a row of items, where an item is what the call's count and
// datatype describe: one rank's share in a gather, the whole vector in a
// reduction or broadcast. Every item is cut into Plan.Parts blocks of nearly
// equal size (some may be empty), and steps name runs of blocks:
//
//	item   |     0     |     1     |      Parts = 3
//	block  | 0 | 1 | 2 | 3 | 4 | 5 |
package plan

// Plan is one rank's share of a collective.
type Plan struct {
	Steps []Step
	Parts int32 // blocks in an item, at least 1
	Temps int32 // items in the Temp buffer
}

// Op is what a step does.
type Op uint8

// Steps start in order. Send and Recv only start a transfer: its span must be
// left alone until the next Wait. Messages between two ranks match in the order
// in which they were started. A plan ends with a Wait that is not written.
const (
	Send   Op = iota // Src to Peer
	Recv             // Dst from Peer
	Wait             // until every transfer started so far is complete
	Copy             // Dst = Src; the two do not overlap
	Reduce           // Dst = Src ∘ Right; Dst is one of the two or overlaps neither
)

// Step is one instruction of a plan.
type Step struct {
	Op              Op
	Peer            int32 // a rank in the communicator
	Dst, Src, Right Span
}

// Buffer names one of a call's buffers.
type Buffer uint8

// The buffers. In is never written. Temp's items are as large as Out's, or as
// In's on a rank that has no Out.
const (
	In Buffer = iota
	Out
	Temp
)

// Span is a run of blocks. One with no blocks makes an empty message. Where
// items differ in size (the v and w collectives), Parts is 1 and a span in In
// or Out is exactly one block; a transfer of an empty one is then left out, at
// both ends.
type Span struct {
	Buffer       Buffer
	First, Count int32
}

// Cut returns the offset, in units, at which a block starts when an item holds
// the given number of units. Reductions cut between elements, the rest between bytes.
func Cut(block, parts int32, units int) int {
	if parts == 1 {
		return int(block) * units
	}
	return int(block/parts)*units + int(block%parts)*units/int(parts)
}

// Kind is a collective operation.
type Kind uint8

// The kinds. A "v" kind also serves the w form. Bcast has only Out.
const (
	Barrier Kind = iota
	Bcast
	Gather
	Gatherv
	Scatter
	Scatterv
	Allgather
	Allgatherv
	Alltoall
	Alltoallv
	ReduceTo // MPI_Reduce
	Allreduce
	ReduceScatterBlock
	ReduceScatter
	Scan
	Exscan
	Kinds // how many there are
)

// Varied reports whether items differ in size from rank to rank.
func (k Kind) Varied() bool {
	return k == Gatherv || k == Scatterv || k == Allgatherv || k == Alltoallv || k == ReduceScatter
}

// Reduces reports whether the kind combines its items with an operator.
func (k Kind) Reduces() bool { return k >= ReduceTo }
