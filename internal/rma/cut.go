package rma

import (
	"sync"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// space is the memory in which an order is put together.
type space struct {
	runs         [rmaop.MostRuns]rmaop.Run
	data, result [rmaop.MostBytes]byte
	scratch      [rmaop.ScratchSize]byte
	copy         [rmaop.MostBytes]byte // of the target's bytes, where they are in another process
}

var spaces = sync.Pool{New: func() any { return new(space) }}

// cut returns the order for the bytes from done on: at most limit of them, which is
// MostBytes unless the transfer is streamable. It is good until the space is used again.
func (x *transfer) cut(s *space, done, limit int) rmaop.Operation {
	o, end := rmaop.Operation{Header: x.head, List: raw.Addr(&s.runs)}, x.origin.Size()
	if done >= end { // all that is left is to fetch
		o.Code, end = rmaop.Keep, x.fetched
	}
	n := min(end-done, limit-limit%x.unit)
	if x.Type.Dense(x.Count) {
		s.runs[0], o.Runs, o.Bytes = rmaop.Run{At: x.at + x.Type.TrueLB() + done, Size: n}, 1, n
	} else {
		runs, bytes := x.Type.Runs(s.runs[:], x.at, done, n, x.unit)
		o.Runs, o.Bytes = uint16(len(runs)), bytes
	}
	if o.Code == rmaop.Keep {
		return o
	}
	// A copy also serves a program that has its result go where its origin is.
	if addr, whole := x.origin.Run(); whole && !o.Fetch {
		o.Data = addr + uintptr(done)
		return o
	}
	o.Data = raw.Addr(&s.data)
	x.origin.Read(o.Data, done, o.Bytes)
	if o.Code == rmaop.Swap {
		raw.Copy(o.Data+uintptr(o.Bytes), x.Compare, o.Bytes)
	}
	return o
}

// streamable reports whether it is a put or a get whose buffer has no gaps, so that no byte need pass through a space.
func (x *transfer) streamable() bool {
	_, origin := x.origin.Run()
	_, result := x.result.Run()
	return origin && result && !x.head.Atomic
}
