package rma

import (
	"runtime"
	"sync"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/rt/window"
)

// Kind says which RMA call an Access is.
type Kind uint8

// The kinds. MPI_Fetch_and_op is a GetAccumulate.
const (
	Put Kind = iota
	Get
	Accumulate
	GetAccumulate
	CompareAndSwap
)

// Access holds the arguments of an RMA communication call.
type Access struct {
	Kind       Kind
	Origin     core.Region // the data that goes to the target
	Result     core.Region // the buffer for the target's data, also in a Get
	Compare    uintptr
	Rank, Disp int
	Count      int            // the target's count
	Type       *datatype.Type // the target's datatype
	Op         core.Op

	WantRequest bool // the call is request-based, like MPI_Rput
	Blocking    bool // the access must be locally complete when the call returns
	KeepAlive   any  // kept reachable until the access is locally complete
	Caller      uintptr
}

// transfer is an access that has been checked.
type transfer struct {
	*Access
	header         rmaop.Header // what its operations have in common
	origin, result buffer.Buffer
	offset         int // the target's displacement in bytes
	fetchSize      int // how many of the target's bytes go to the result; it may be more than the origin has
	elementSize    int // an operation covers a multiple of this many bytes, so that each element stays atomic
}

// size returns how many of the target's bytes the transfer touches.
func (x *transfer) size() int { return max(x.origin.Size(), x.fetchSize) }

// Issue checks an access and starts it. The request is null unless a.WantRequest is set.
func (w *Window) Issue(a *Access) (core.Request, error) {
	x := transfer{Access: a, elementSize: 1}
	if err := x.checkArguments(); err != nil {
		return core.Request{}, err
	}
	if err := w.checkRange(&x); err != nil {
		return core.Request{}, err
	}
	if err := w.enter(); err != nil {
		return core.Request{}, err
	}
	defer runtime.KeepAlive(a)
	defer w.Engine.Unlock()
	r, err := w.start(&x)
	if err != nil || !a.WantRequest {
		return core.Request{}, err
	}
	return w.userRequest(r, &x), nil
}

// start hands a transfer to its target's route. If the call is request-based and
// not complete yet, it returns the engine's request. The caller holds the engine's lock.
func (w *Window) start(x *transfer) (*engine.Request, error) {
	if x.Rank == core.ProcNull {
		return nil, nil
	}
	if x.WantRequest || x.Blocking { // it needs no flush, so a program may spin on it alone
		if err := w.pollIfDue(); err != nil {
			return nil, err
		}
	}
	t := &w.targets[x.Rank]
	if err := w.checkAccess(t); err != nil {
		return nil, err
	}
	w.MarkIssued()
	if x.size() == 0 {
		return nil, nil
	}
	if w.Engine.Profile.Counters() != nil {
		w.count(t, x)
	}
	if t.Route == window.Network {
		return w.sendTransfer(t, x)
	}
	if t.Route == window.CMA && t.Process == nil {
		if err := w.openProcess(t); err != nil {
			return nil, err
		}
	}
	w.Engine.Unlock()
	defer w.Engine.Lock()
	return nil, w.applyOnNode(t, x)
}

// count adds a transfer to a profiled rank's counters.
func (w *Window) count(t *target, x *transfer) {
	sent := x.origin.Size()
	if t.Route == window.Network && x.large() { // the engine counts that message itself
		sent = 0
	}
	w.Engine.Profile.CountAccess(w.Comm.Peers[t.rank], x.size(), sent)
}

// userRequest turns the result of start into a request for the program.
func (w *Window) userRequest(r *engine.Request, x *transfer) core.Request {
	if r == nil {
		return w.Comm.Process().Adopt(w.Engine.Request(engine.AlwaysComplete), nil)
	}
	var check func() error
	if w.Flavor == Dynamic && x.header.Fetch {
		rank := x.Rank
		check = func() error { return w.takeRangeError(rank) }
	}
	r.Owner = w.Comm.Owner
	return w.Comm.Process().Adopt(r, check)
}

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
