package rma

import (
	"sync"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// buffers is the heap memory that building and applying one operation needs.
type buffers struct {
	runs         [rmaop.MaxRuns]rmaop.Run
	data, result [rmaop.MaxBytes]byte
	scratch      [rmaop.ScratchSize]byte
	target       [rmaop.MaxBytes]byte // a copy of the target's bytes, for a read-modify-write through CMA
}

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

// nextOperation returns the operation for up to limit of the transfer's packed bytes, from done on. limit may
// exceed rmaop.MaxBytes only if the transfer is zeroCopy. The operation is valid until b is used again.
func (x *transfer) nextOperation(b *buffers, done, limit int) rmaop.Operation {
	o := rmaop.Operation{Header: x.header, List: raw.Addr(&b.runs)}
	end := x.origin.Size()
	if done >= end { // the rest is only fetched
		o.Code = rmaop.NoOp
		end = x.fetchSize
	}
	n := min(end-done, limit-limit%x.elementSize)
	if x.Type.Dense(x.Count) {
		b.runs[0] = rmaop.Run{At: x.offset + x.Type.TrueLB() + done, Size: n}
		o.Runs, o.Bytes = 1, n
	} else {
		runs, bytes := x.Type.Runs(b.runs[:], x.offset, done, n, x.elementSize)
		o.Runs, o.Bytes = uint16(len(runs)), bytes
	}
	if o.Code == rmaop.NoOp {
		return o
	}
	// An operation that fetches gets a copy of its data, in case the program passes one buffer as origin and result.
	if addr, contiguous := x.origin.Contiguous(); contiguous && !o.Fetch {
		o.Data = addr + uintptr(done)
		return o
	}
	o.Data = raw.Addr(&b.data)
	x.origin.Read(o.Data, done, o.Bytes)
	if o.Code == rmaop.CompareAndSwap {
		raw.Copy(o.Data+uintptr(o.Bytes), x.Compare, o.Bytes)
	}
	return o
}

// zeroCopy reports whether the transfer is a put or a get with a contiguous origin buffer, which needs no packing.
func (x *transfer) zeroCopy() bool {
	_, origin := x.origin.Contiguous()
	_, result := x.result.Contiguous()
	return origin && result && !x.header.Atomic
}
