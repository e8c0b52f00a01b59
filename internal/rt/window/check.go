package window

import (
	"math"
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// checkArguments makes the checks that do not depend on the window, and fills in the transfer's buffers and header.
func (x *transfer) checkArguments() (err error) {
	if err := (buffer.Region{Addr: 1, Count: x.Count, Type: x.Type}).Check("target"); err != nil {
		return err
	}
	targetSize := x.Count * x.Type.Size()
	x.fetch = x.Kind != Put && x.Kind != Accumulate
	x.atomic = x.Kind >= Accumulate
	if x.Kind != Get && (x.Kind != GetAccumulate || x.Op != reduce.NoOp) {
		x.code = rmaop.Replace
		x.origin, err = x.checkBuffer("origin", x.Origin)
		x.size = x.origin.Size()
	}
	if x.fetch && err == nil {
		name := "result"
		if x.Kind == Get {
			name = "origin"
		}
		x.size = targetSize
		x.result, err = x.checkBuffer(name, x.Result)
	}
	switch {
	case err != nil, x.Rank == engine.ProcNull:
		return err
	case x.origin.Size() > targetSize:
		return gocall.Errorf(fault.Truncate, "the origin has %d bytes, and the target's count and datatype hold %d", x.origin.Size(), targetSize)
	case x.fetch && x.result.Size() < targetSize:
		return gocall.Errorf(fault.Truncate, "the target has %d bytes, and the buffer for them holds %d", targetSize, x.result.Size())
	case x.Kind == CompareAndSwap:
		return x.checkCompareAndSwap()
	case x.atomic:
		return x.checkAccumulate()
	}
	return nil
}

func (x *transfer) checkBuffer(name string, r buffer.Region) (buffer.Buffer, error) {
	if x.Rank == engine.ProcNull && r.Addr == 0 { // a null buffer is allowed, since it is never used
		r.Addr = 1
	}
	if err := r.Check(name); err != nil {
		return buffer.Buffer{}, err
	}
	return r.Buffer(), nil
}

func (x *transfer) checkAccumulate() error {
	op, basic := x.Op, x.Type.Basic()
	switch {
	case op == 0:
		return gocall.Errorf(fault.Op, "a window takes only the predefined operations")
	case op == reduce.NoOp && x.Kind == Accumulate:
		return gocall.Errorf(fault.Op, "MPI_NO_OP is only for the calls that fetch")
	case x.size == 0:
		return nil
	case basic == nil:
		return gocall.Errorf(fault.Type, "the target's datatype is made of several predefined ones, and may have only one")
	}
	if err := checkBasicType("origin", x.Origin, x.origin.Size(), basic); err != nil {
		return err
	}
	if err := checkBasicType("result", x.Result, x.result.Size(), basic); err != nil {
		return err
	}
	code, kernel, defined := rmaop.ForOp(op, basic, x.origin.Size())
	if !defined {
		return gocall.Do(func() error { return fault.New(fault.Op, "%v is not defined on %s", op, basic.Name()) })
	}
	x.code, x.kernel = code, kernel
	x.elementSize = basic.Size()
	return nil
}

// checkBasicType checks that a buffer, if any of its bytes are used, is made of the target's
// predefined type. Two names for one type, such as MPI_INT and MPI_INT32_T, count as the same.
func checkBasicType(name string, r buffer.Region, used int, basic *datatype.Type) error {
	if used == 0 {
		return nil
	}
	switch own := r.Type.Basic(); {
	case own == nil:
		return gocall.Errorf(fault.Type, "the %s's datatype is made of several predefined ones, and the target's of %s", name, basic.Name())
	case own.Kind() != basic.Kind() || own.Size() != basic.Size():
		return gocall.Errorf(fault.Type, "the %s's datatype is made of %s, and the target's of %s", name, own.Name(), basic.Name())
	}
	return nil
}

// CheckOneElement checks the datatype of MPI_Fetch_and_op.
func CheckOneElement(t *datatype.Type) error {
	if t.Basic() == nil || t.Basic().Size() != t.Size() {
		return gocall.Errorf(fault.Type, "datatype is a derived one, and must be predefined")
	}
	return nil
}

func (x *transfer) checkCompareAndSwap() error {
	switch {
	case !rmaop.CanCompare(x.Type):
		name := x.Type.Name()
		if name == "" {
			name = "a derived datatype"
		}
		return gocall.Errorf(fault.Type, "it is %s, and only predefined integers, logicals and bytes can be compared and swapped", name)
	case x.Compare == 0:
		return gocall.Errorf(fault.Buffer, "the compare buffer is null")
	}
	x.code = rmaop.CompareAndSwap
	x.elementSize = x.Type.Size()
	return nil
}

// checkRange sets the transfer's offset, and checks that all of the transfer lies inside the target's part.
// In a dynamic window only the target can tell, and does so for each operation.
func (w *State) checkRange(x *transfer) error {
	if x.Rank == engine.ProcNull {
		return nil
	}
	if !w.hasRank(x.Rank) {
		return w.rankError(x.Rank)
	}
	if x.size == 0 {
		return nil
	}
	t := &w.Targets[x.Rank]
	if x.Disp < 0 && w.Flavor != Dynamic {
		return gocall.Errorf(fault.Disp, "the target's displacement is %d, which is negative", x.Disp)
	}
	offset, offsetOK := multiply(x.Disp, t.DispUnit)
	lastItem, lastItemOK := multiply(x.Count-1, x.Type.Extent())
	lb, lbOK := multiply(1, x.Type.TrueLB())
	if !offsetOK || !lastItemOK || !lbOK || x.Type.TrueExtent() > maxAddress {
		return gocall.Errorf(fault.RMARange, "the target's displacement is %d, in units of %d bytes, and with its datatype reaches beyond any memory", x.Disp, t.DispUnit)
	}
	x.offset = offset
	low, high := offset+lb+min(lastItem, 0), offset+lb+x.Type.TrueExtent()+max(lastItem, 0)
	if low < 0 || high > t.Size && w.Flavor != Dynamic {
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
func (w *State) rangeError(rank int, r rmaop.Run) error {
	if w.Flavor == Dynamic {
		return gocall.Errorf(fault.RMARange, "rank %d has not attached all of the %d bytes at %#x", rank, r.Size, r.At)
	}
	return gocall.Errorf(fault.RMARange, "it reaches bytes %d to %d, and rank %d's part has %d", r.At, r.At+r.Size-1, rank, w.Targets[rank].Size)
}
