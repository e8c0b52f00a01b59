package rma

import (
	"math"
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// describe checks all that does not depend on the window.
func (x *transfer) describe() error {
	target := core.Region{Addr: 1, Count: x.Count, Type: x.Type}
	gives := x.Kind != Get && (x.Kind != GetAccumulate || x.Op.Predefined != reduce.NoOp)
	x.head.Fetch, x.head.Atomic = x.Kind != Put && x.Kind != Accumulate, x.Kind >= Accumulate
	if err := core.CheckRegion("target", target); err != nil {
		return err
	}
	var err error
	if gives {
		x.origin, err = x.buffer("origin", x.Origin)
		x.head.Code = rmaop.Replace
	}
	if name := "result"; x.head.Fetch && err == nil {
		if x.Kind == Get {
			name = "origin"
		}
		x.result, err = x.buffer(name, x.Result)
		x.fetched = x.Count * x.Type.Size()
	}
	switch room := x.Count * x.Type.Size(); {
	case err != nil, x.Rank == core.ProcNull:
		return err
	case x.origin.Size() > room:
		return fault.New(fault.Truncate, "the origin has %d bytes, and the target's count and datatype hold %d", x.origin.Size(), room)
	case x.result.Size() < x.fetched:
		return fault.New(fault.Truncate, "the target has %d bytes, and the buffer for them holds %d", x.fetched, x.result.Size())
	case x.Kind == CompareAndSwap:
		return x.describeSwap()
	case x.head.Atomic:
		return x.describeOperator()
	}
	return nil
}

func (x *transfer) buffer(name string, r core.Region) (engine.Data, error) {
	if x.Rank == core.ProcNull && r.Addr == 0 { // it is never read
		r.Addr = 1
	}
	if err := core.CheckRegion(name, r); err != nil {
		return engine.Data{}, err
	}
	return r.Data(), nil
}

// locate finds where the access starts in the target's part, and checks that all of it is inside.
func (w *Window) locate(x *transfer) error {
	if x.Rank == core.ProcNull {
		return nil
	}
	t, err := w.target(x.Rank)
	if err != nil || x.size() == 0 {
		return err
	}
	if x.Disp < 0 && w.Flavor != Dynamic {
		return fault.New(fault.Disp, "the target's displacement is %d, which is negative", x.Disp)
	}
	at, ok := product(x.Disp, t.unit)
	across, fits := product(x.Count-1, x.Type.Extent())
	lb, fitsToo := product(1, x.Type.TrueLB())
	if !ok || !fits || !fitsToo || x.Type.TrueExtent() > farthest {
		return fault.New(fault.RMARange, "the target's displacement is %d, in units of %d bytes, and with its datatype reaches beyond any memory", x.Disp, t.unit)
	}
	low, high := at+lb+min(across, 0), at+lb+x.Type.TrueExtent()+max(across, 0)
	x.at = at
	if low < 0 || high > t.part.Size && w.Flavor != Dynamic {
		return w.outside(x.Rank, rmaop.Run{At: low, Size: high - low})
	}
	return nil
}

// farthest is beyond any address, and small enough that a few such add up without overflow.
const farthest = math.MaxInt >> 3

func product(a, b int) (int, bool) {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	return a * b, high == 0 && low <= farthest
}

func (w *Window) outside(rank int, r rmaop.Run) error {
	if w.Flavor == Dynamic {
		return fault.New(fault.RMARange, "rank %d has not attached all of the %d bytes at %#x", rank, r.Size, r.At)
	}
	return fault.New(fault.RMARange, "it reaches bytes %d to %d, and rank %d's part has %d", r.At, r.At+r.Size-1, rank, w.targets[rank].part.Size)
}
