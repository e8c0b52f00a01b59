package rma

import (
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/rt/window"
)

// From manyRuns runs on, the kernel's work for each run costs more than waking the target's progress thread.
const manyRuns = 256

// applyOnNode completes a transfer whose target is on this node. The caller does not hold the engine's lock.
func (w *Window) applyOnNode(t *target, x *transfer) error {
	part := &t.Part
	if t.rank == w.Comm.Rank {
		part = &w.Local.Part // only this copy knows what is attached
	}
	if t.Route == window.Mapped && !part.Dynamic && x.copyMapped(part.Base+uintptr(x.offset)) {
		return nil
	}
	b := bufferPool.Get().(*buffers)
	defer bufferPool.Put(b)
	resultAddr, contiguous := x.result.Contiguous()
	retrying := false // CMA has failed for this operation, so the progress thread must apply it
	for done := 0; done < x.size(); {
		useCMA := t.Route == window.CMA && t.Process.PID.Load() != 0 && !retrying
		limit := rmaop.MaxBytes
		if x.zeroCopy() && (t.Route == window.Mapped || useCMA) {
			limit = window.MaxCMABytes
		}
		o := x.nextOperation(b, done, limit)
		result := raw.Addr(&b.result)
		if contiguous {
			result = resultAddr + uintptr(done)
		}
		var r outcome
		var err error
		retrying = false
		switch {
		case t.Route == window.Mapped:
			r = apply(part, &o, result, b)
		case useCMA && (o.Runs < manyRuns || o.Bytes > rmaop.MaxBytes):
			retrying, err = t.applyByCMA(&o, result, b)
		default:
			r, err = t.applyByProgressThread(w.Local.Comm.Context, &o, result)
		}
		switch {
		case err != nil:
			return err
		case r.outside.Size > 0:
			return w.rangeError(t.rank, r.outside)
		case retrying:
			continue
		case !contiguous:
			x.result.Write(result, done, o.Bytes)
		}
		done += o.Bytes
	}
	return nil
}

// copyMapped completes a put or a get by packing or unpacking, if at least one side is contiguous.
// addr is the target's buffer. It reports whether it has done so.
func (x *transfer) copyMapped(addr uintptr) bool {
	if x.header.Atomic {
		return false
	}
	from, to := x.origin, buffer.Of(addr, x.Count, x.Type)
	if x.Kind == Get {
		from, to = to, x.result
	}
	if dst, contiguous := to.Contiguous(); contiguous {
		from.Read(dst, 0, from.Size())
		return true
	}
	src, contiguous := from.Contiguous()
	if contiguous {
		to.Write(src, 0, from.Size())
	}
	return contiguous
}

// outcome is the result of applying an operation.
type outcome struct {
	outside rmaop.Run // if not empty, the operation was refused because this run is outside the part
	// For a dynamic window, the attached range in which the operation began, and the part's Detaches at the time.
	attached rmaop.Run
	detaches uint32
}

// apply checks an operation against a part in this address space, and applies it.
func apply(part *rmaop.Part, o *rmaop.Operation, result uintptr, b *buffers) outcome {
	if part.NeedsMutex(o) {
		part.Mutex().Lock()
		defer part.Mutex().Unlock()
	}
	if outside := part.Outside(o); outside != nil {
		return outcome{outside: *outside}
	}
	part.Apply(o, result, raw.Addr(&b.scratch))
	if !part.Dynamic {
		return outcome{}
	}
	return outcome{attached: part.Attached.Containing(o.Run(0).At), detaches: part.Control.Ptr().Detaches.Load()}
}
