package rma

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// checkArguments makes the checks that do not depend on the window, and fills in the transfer's buffers and header.
func (x *transfer) checkArguments() (err error) {
	if err := core.CheckRegion("target", core.Region{Addr: 1, Count: x.Count, Type: x.Type}); err != nil {
		return err
	}
	targetSize := x.Count * x.Type.Size()
	x.header.Fetch = x.Kind != Put && x.Kind != Accumulate
	x.header.Atomic = x.Kind >= Accumulate
	if x.Kind != Get && (x.Kind != GetAccumulate || x.Op.Predefined != reduce.NoOp) {
		x.header.Code = rmaop.Replace
		x.origin, err = x.checkBuffer("origin", x.Origin)
	}
	if x.header.Fetch && err == nil {
		name := "result"
		if x.Kind == Get {
			name = "origin"
		}
		x.fetchSize = targetSize
		x.result, err = x.checkBuffer(name, x.Result)
	}
	switch {
	case err != nil, x.Rank == core.ProcNull:
		return err
	case x.origin.Size() > targetSize:
		return fault.New(fault.Truncate, "the origin has %d bytes, and the target's count and datatype hold %d", x.origin.Size(), targetSize)
	case x.result.Size() < x.fetchSize:
		return fault.New(fault.Truncate, "the target has %d bytes, and the buffer for them holds %d", x.fetchSize, x.result.Size())
	case x.Kind == CompareAndSwap:
		return x.checkCompareAndSwap()
	case x.header.Atomic:
		return x.checkAccumulate()
	}
	return nil
}

func (x *transfer) checkBuffer(name string, r core.Region) (buffer.Buffer, error) {
	if x.Rank == core.ProcNull && r.Addr == 0 { // a null buffer is allowed, since it is never used
		r.Addr = 1
	}
	if err := core.CheckRegion(name, r); err != nil {
		return buffer.Buffer{}, err
	}
	return r.Buffer(), nil
}

func (x *transfer) checkAccumulate() error {
	op, basic := x.Op.Predefined, x.Type.Basic()
	switch {
	case x.Op.Predefined == 0:
		return fault.New(fault.Op, "a window takes only the predefined operations")
	case op == reduce.NoOp && x.Kind == Accumulate:
		return fault.New(fault.Op, "%v is only for the calls that fetch", op)
	case x.size() == 0:
		return nil
	case basic == nil:
		return fault.New(fault.Type, "the target's datatype is made of several predefined ones, and may have only one")
	}
	if err := checkBasicType("origin", x.Origin, x.origin.Size(), basic); err != nil {
		return err
	}
	if err := checkBasicType("result", x.Result, x.fetchSize, basic); err != nil {
		return err
	}
	code, kernel, defined := rmaop.ForOp(op, basic, x.origin.Size())
	if !defined {
		return fault.New(fault.Op, "%v is not defined on %s", op, basic.Name())
	}
	x.header.Code, x.header.Kernel = code, kernel
	x.elementSize = basic.Size()
	return nil
}

// checkBasicType checks that a buffer, if any of its bytes are used, is made of the target's
// predefined type. Two names for one type, such as MPI_INT and MPI_INT32_T, count as the same.
func checkBasicType(name string, r core.Region, used int, basic *datatype.Type) error {
	if used == 0 {
		return nil
	}
	switch own := r.Type.Basic(); {
	case own == nil:
		return fault.New(fault.Type, "the %s's datatype is made of several predefined ones, and the target's of %s", name, basic.Name())
	case own.Kind() != basic.Kind() || own.Size() != basic.Size():
		return fault.New(fault.Type, "the %s's datatype is made of %s, and the target's of %s", name, own.Name(), basic.Name())
	}
	return nil
}

func (x *transfer) checkCompareAndSwap() error {
	switch {
	case !rmaop.CanCompare(x.Type):
		name := cmp.Or(x.Type.Name(), "a derived datatype")
		return fault.New(fault.Type, "it is %s, and only predefined integers, logicals and bytes can be compared and swapped", name)
	case x.Compare == 0:
		return fault.New(fault.Buffer, "the compare buffer is null")
	}
	x.header.Code = rmaop.CompareAndSwap
	x.elementSize = x.Type.Size()
	return nil
}

// checkRange sets the transfer's offset, and checks that all of the transfer lies inside the target's part.
// In a dynamic window only the target can tell, and does so for each operation.
func (w *Window) checkRange(x *transfer) error {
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
	offset, offsetOK := multiply(x.Disp, t.DispUnit)
	lastItem, lastItemOK := multiply(x.Count-1, x.Type.Extent())
	lb, lbOK := multiply(1, x.Type.TrueLB())
	if !offsetOK || !lastItemOK || !lbOK || x.Type.TrueExtent() > maxAddress {
		return fault.New(fault.RMARange, "the target's displacement is %d, in units of %d bytes, and with its datatype reaches beyond any memory", x.Disp, t.DispUnit)
	}
	x.offset = offset
	low, high := offset+lb+min(lastItem, 0), offset+lb+x.Type.TrueExtent()+max(lastItem, 0)
	if low < 0 || high > t.Part.Size && w.Flavor != Dynamic {
		return w.rangeError(x.Rank, rmaop.Run{At: low, Size: high - low})
	}
	return nil
}

// maxAddress is beyond any real address, and small enough that a few such numbers add up without overflow.
const maxAddress = math.MaxInt >> 3

// multiply returns a*b, and whether its magnitude is at most maxAddress.
func multiply(a, b int) (int, bool) {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	return a * b, high == 0 && low <= maxAddress
}

// rangeError returns the error for a run that is not inside a rank's part.
func (w *Window) rangeError(rank int, r rmaop.Run) error {
	if w.Flavor == Dynamic {
		return fault.New(fault.RMARange, "rank %d has not attached all of the %d bytes at %#x", rank, r.Size, r.At)
	}
	return fault.New(fault.RMARange, "it reaches bytes %d to %d, and rank %d's part has %d", r.At, r.At+r.Size-1, rank, w.Targets[rank].Part.Size)
}
