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
	peer     int // of rank 0, in point to point
	messages int // that one step stands for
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
	if bytes > j.room/op.widest(j.ranks) || op.kind.Reduces() && bytes > j.rootRoom/j.ranks {
		return nil
	}
	out, in := op.shape(w)
	over, spread := newItems[uint8], int64(1)
	switch {
	case w.bytes%8 != 0:
	case w.op.kind.Reduces():
		over, w.datatype = newItems[float64], datatype.Double
	default:
		over, spread = newItems[int64], 0x2545f4914f6cdd1d
	}
	w.out, w.in, w.inBytes = over(w.send, out, w.bytes, spread), over(w.receive, in, w.bytes, spread), len(in)*w.bytes
	return w
}

// item returns the region of one item of a buffer.
func (w *workload) item(buffer []byte, i int) core.Region {
	return core.Region{Addr: raw.Addr(&buffer[i*w.bytes]), Count: w.bytes / w.datatype.Size(), Type: w.datatype}
}

func (w *workload) dirty() {
	w.round++
	w.out.dirty(w.round)
}

// glance does not fail on wrong data, since the other ranks would be left waiting.
func (w *workload) glance() {
	if !w.in.glance(w.round) {
		w.wrong = true
	}
}

// arguments returns those of a collective from the send buffer to the receive buffer.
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
		w.dirty()
		for _, a := range calls {
			if err := c.Collective(a); err != nil {
				return err
			}
		}
		w.glance()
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
