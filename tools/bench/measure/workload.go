package measure

import (
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// workload is one rank's part in an operation at one size.
type workload struct {
	*job
	op       *operation
	bytes    int // in an item
	peer     int // rank 0's partner, in point to point
	messages int // the messages in one step
	datatype *datatype.Type
	out, in  items
	inBytes  int
	round    int64
	wrong    bool // this rank has seen wrong data, and has yet to say so
}

// step is what a timed loop repeats.
type step func() error

// newWorkload returns nil if the job's buffers are too small.
func (j *job) newWorkload(op *operation, bytes int) *workload {
	w := &workload{job: j, op: op, bytes: bytes, peer: j.partner(op), messages: 1, datatype: datatype.Uint8}
	if bytes > j.bufferLimit/op.maxItems(j.ranks) || op.kind.Reduces() && bytes > j.operandLimit/j.ranks {
		return nil
	}
	out, in := op.shape(w)
	makeItems, spread := newItems[uint8], int64(1)
	switch {
	case w.bytes%8 != 0:
	case w.op.kind.Reduces():
		makeItems, w.datatype = newItems[float64], datatype.Double
	default:
		makeItems, spread = newItems[int64], 0x2545f4914f6cdd1d
	}
	w.out = makeItems(w.send, out, w.bytes, spread)
	w.in = makeItems(w.receive, in, w.bytes, spread)
	w.inBytes = len(in) * w.bytes
	return w
}

// item returns the region of one item of a buffer.
func (w *workload) item(buffer []byte, i int) core.Region {
	return core.Region{Addr: raw.Addr(&buffer[i*w.bytes]), Count: w.bytes / w.datatype.Size(), Type: w.datatype}
}

func (w *workload) stamp() {
	w.round++
	w.out.stamp(w.round)
}

// checkStamp records wrong data for the end of the batch. Returning an error would leave the other ranks waiting.
func (w *workload) checkStamp() {
	if !w.in.checkStamp(w.round) {
		w.wrong = true
	}
}

// arguments returns the arguments of a collective from the send buffer to the receive buffer.
func (w *workload) arguments(kind plan.Kind) *core.Arguments {
	a := &core.Arguments{Kind: kind, Send: w.item(w.send, 0), Recv: w.item(w.receive, 0)}
	switch {
	case kind == plan.Barrier:
		return &core.Arguments{Kind: kind}
	case kind == plan.Bcast && w.rank == 0:
		return &core.Arguments{Kind: kind, Recv: a.Send}
	case kind == plan.Bcast:
		return &core.Arguments{Kind: kind, Recv: a.Recv}
	case kind.Reduces():
		a.Op.Predefined = reduce.Sum
	}
	return a
}

// collectives returns a step of one or more calls.
func (w *workload) collectives(c *core.Comm, calls ...*core.Arguments) step {
	return func() error {
		w.stamp()
		for _, a := range calls {
			if err := c.Collective(a); err != nil {
				return err
			}
		}
		w.checkStamp()
		return nil
	}
}

func reduceBcast(w *workload) step {
	return w.collectives(w.tuned, w.arguments(plan.ReduceTo), &core.Arguments{Kind: plan.Bcast, Recv: w.item(w.receive, 0)})
}

// scatterAllgather pads the message to a multiple of the ranks.
func scatterAllgather(w *workload) step {
	share := (w.bytes + w.ranks - 1) / w.ranks
	at := func(buffer []byte, rank int) core.Region {
		return core.Region{Addr: raw.Addr(&buffer[rank*share]), Count: share, Type: datatype.Uint8}
	}
	return w.collectives(w.tuned,
		&core.Arguments{Kind: plan.Scatter, Send: at(w.send, 0), Recv: at(w.receive, w.rank)},
		&core.Arguments{Kind: plan.Allgather, Send: core.Region{Addr: core.InPlace}, Recv: at(w.receive, 0)})
}
