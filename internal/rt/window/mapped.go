package window

import (
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// applyMapped completes a transfer on the Mapped route.
func (w *State) applyMapped(t *Target, x *transfer) error {
	const long = 4 << 10 // from so many bytes, other threads get the engine meanwhile
	part, s := &t.Part, w.newScratch(x)
	if part.Dynamic {
		part = &w.Local.Part // only this copy knows what is attached
	}
	if x.size >= long {
		w.Engine.Unlock()
	}
	var outside rmaop.Run
	if x.atomic || part.Dynamic {
		outside = x.applyTo(part, s)
	} else {
		x.copyMapped(part.Base+uintptr(x.offset), s)
	}
	if x.size >= long {
		w.Engine.Lock()
	}
	w.freeScratch(s)
	if outside.Size == 0 {
		return nil
	}
	t.Fail(rmaop.OutsidePart, outside)
	return w.TakeFailure(t.Rank)
}

// copyMapped makes a put or a get, given the target's buffer.
func (x *transfer) copyMapped(addr uintptr, s *scratch) {
	from, to := x.origin, buffer.Of(addr, x.Count, x.Type)
	if x.fetch {
		from, to = to, x.result
	}
	if s == nil {
		raw.CopyShort(to.Addr(), from.Addr(), x.size)
	} else {
		buffer.CopyThrough(to, from, raw.Addr(&s.data))
	}
}

// applyTo applies the transfer's operations, until one has a run outside the part, which it returns.
func (x *transfer) applyTo(part *rmaop.Part, s *scratch) (outside rmaop.Run) {
	var o rmaop.Operation
	for done := 0; done < x.size; done += o.Bytes {
		x.build(&o, done, s)
		result, memory := x.result.Addr()+uintptr(done), uintptr(0)
		if s != nil {
			memory = raw.Addr(&s.apply)
		}
		if !x.result.Plain() {
			result = raw.Addr(&s.result)
		}
		outside = part.CheckAndApply(&o, result, memory)
		if outside.Size > 0 {
			break
		}
		if !x.result.Plain() {
			x.result.Write(result, done, o.Bytes)
		}
	}
	return outside
}
