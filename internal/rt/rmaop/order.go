// Package rmaop is one rank's part of a window, and what can be done to it: the same for a
// process that has it mapped, for the rank's courier, and for its engine, which serves other nodes.
//
// Outside the files named *_go.go it keeps to the engine's dialect.
package rmaop

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Run is a stretch of a part, counted from its base.
type Run = datatype.Run

// Code is what an order does.
type Code uint8

// The verbs.
const (
	Keep    Code = iota // the runs stay as they are
	Replace             // they get the data
	Combine             // they are combined with the data by the kernel
	Swap                // they get the first half of the data, if they equal the second

	// Only between nodes:
	Receive // the one run gets a message that follows
	Send    // it is sent as a message
	AcquireLock
	ReleaseLock
	BypassLock  // see Lock.Bypass
	RecallLease // see Lease.Recall
)

// An order that travels has at most so many runs, which is what process_vm_readv takes, and bytes in them.
const (
	MostRuns  = 1024
	MostBytes = 32 << 10
	// MostSize is the most that Encode writes.
	MostSize = headSize + MostRuns*runSize + MostBytes

	headSize = int(unsafe.Sizeof(Header{}))
	runSize  = int(unsafe.Sizeof(Run{}))
)

// Header starts an encoded order. The runs and the data follow.
type Header struct {
	Code   Code
	Fetch  bool // what the runs held before is wanted
	Atomic bool
	Mode   Mode // of a lock
	Kernel reduce.Kernel
	Runs   uint16
	Bytes  int // in the runs
}

// Operation is an access to a part, or a piece of one.
type Operation struct {
	Header
	List, Data uintptr // where its runs and its packed data are
}

// Run returns the i'th.
func (o *Operation) Run(i int) *Run { return raw.Index[Run](o.List, i) }

// DataSize returns the bytes at Data.
func (h *Header) DataSize() int {
	switch h.Code {
	case Replace, Combine:
		return h.Bytes
	case Swap:
		return 2 * h.Bytes
	}
	return 0
}

// Size returns the bytes that Encode writes.
func (h *Header) Size() int { return headSize + int(h.Runs)*runSize + h.DataSize() }

// Encode writes the order at addr.
func (o *Operation) Encode(addr uintptr) {
	list := int(o.Runs) * runSize
	*raw.At[Header](addr) = o.Header
	raw.Copy(addr+uintptr(headSize), o.List, list)
	raw.Copy(addr+uintptr(headSize+list), o.Data, o.DataSize())
}

// Decode points o at the n bytes that Encode has written, and reports whether they make sense.
func (o *Operation) Decode(addr uintptr, n int) bool {
	if n < headSize {
		return false
	}
	o.Header, o.List = *raw.At[Header](addr), addr+uintptr(headSize)
	o.Data = o.List + uintptr(int(o.Runs)*runSize)
	switch o.Code {
	case Receive, Send:
		return o.Runs == 1 && n == o.Size() && o.Bytes > 0 && o.Run(0).Size == o.Bytes
	case Swap:
		if o.Runs != 1 {
			return false
		}
	case Combine:
		if o.Kernel.PackedSize() == 0 {
			return false
		}
	}
	if o.Code > RecallLease || o.Mode > SomeExclusive || uint(o.Bytes) > MostBytes || n != o.Size() {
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
