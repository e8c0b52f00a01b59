package rmaop

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Run is a contiguous range of bytes, with its offset from the base of a part.
type Run = datatype.Run

// Code says what an operation does.
type Code uint8

// The codes. Those from Receive on occur only between nodes, and the target's engine handles them.
const (
	NoOp           Code = iota // leave the target as it is
	Replace                    // copy the data to the target
	Combine                    // reduce the data into the target with a kernel
	AddInteger                 // Combine for the sum of one integer of up to 8 bytes, without the cost of a kernel
	CompareAndSwap             // copy the data to the target, if that equals the compare value

	Receive // a large put: receive a message into the one run
	Send    // a large get: send the one run as a message
	AcquireLock
	ReleaseLock
	BypassLock  // see Lock.Bypass
	RecallLease // see Lease.Recall
)

// The limits of an encoded operation.
const (
	MaxRuns  = 1024 // as many as process_vm_readv takes
	MaxBytes = 32 << 10
	MaxSize  = headerSize + MaxRuns*runSize + MaxBytes

	headerSize = int(unsafe.Sizeof(Header{}))
	runSize    = int(unsafe.Sizeof(Run{}))
)

// Header starts an encoded operation. The runs and the data follow it.
type Header struct {
	Code   Code
	Fetch  bool // the origin wants a reply, with the old contents of the runs
	Atomic bool
	Mode   Mode // for the lock codes
	Kernel reduce.Kernel
	Runs   uint16
	Bytes  int // the total size of the runs
}

// Operation is an RMA operation on a list of runs. A call that exceeds the limits becomes several.
type Operation struct {
	Header
	List uintptr // the address of the runs
	Data uintptr // the address of the packed data; for CompareAndSwap, the compare value follows it
}

// Run returns the i'th run.
func (o *Operation) Run(i int) *Run { return raw.Index[Run](o.List, i) }

// Update returns the operation as an update of its runs packed together.
func (o *Operation) Update(result, spare uintptr) Update {
	if !o.Fetch {
		result = 0
	}
	return Update{Code: o.Code, Kernel: o.Kernel, Size: o.Bytes, Data: o.Data, Compare: o.Data + uintptr(o.Bytes), Result: result, Spare: spare}
}

// OperandSize returns the size of the data, and of any compare value, that an operation on n bytes carries.
func (c Code) OperandSize(n int) int {
	switch c {
	case Replace, Combine, AddInteger:
		return n
	case CompareAndSwap:
		return 2 * n
	}
	return 0
}

// Size returns the number of bytes that Encode writes.
func (h *Header) Size() int { return headerSize + int(h.Runs)*runSize + h.Code.OperandSize(h.Bytes) }

// Encode writes the operation at addr.
func (o *Operation) Encode(addr uintptr) {
	list := int(o.Runs) * runSize
	*raw.At[Header](addr) = o.Header
	raw.Copy(addr+uintptr(headerSize), o.List, list)
	raw.Copy(addr+uintptr(headerSize+list), o.Data, o.Code.OperandSize(o.Bytes))
}

// Decode points o at the n bytes that Encode has written, and reports whether they are well formed.
func (o *Operation) Decode(addr uintptr, n int) bool {
	if n < headerSize {
		return false
	}
	o.Header, o.List = *raw.At[Header](addr), addr+uintptr(headerSize)
	o.Data = o.List + uintptr(int(o.Runs)*runSize)
	switch o.Code {
	case Receive, Send:
		return o.Runs == 1 && n == o.Size() && o.Bytes > 0 && o.Run(0).Size == o.Bytes
	case AddInteger, CompareAndSwap:
		if o.Runs != 1 {
			return false
		}
	case Combine:
		if o.Kernel.PackedSize() == 0 {
			return false
		}
	}
	if o.Code > RecallLease || o.Mode > SomeExclusive || uint(o.Bytes) > MaxBytes || n != o.Size() {
		return false
	}
	left := o.Bytes
	for i := range int(o.Runs) {
		if uint(o.Run(i).Size) > uint(left) {
			return false
		}
		left -= o.Run(i).Size
	}
	return left == 0
}
