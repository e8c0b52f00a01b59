package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// profiledCall makes any direct call in a rank whose counters are on.
func profiledCall(f *handle.Frame) bool {
	e := lock()
	counters := e.Profile.Counters()
	entered := counters.Begin(f.BaseName(), f.Caller)
	e.Unlock()
	done := call(f)
	e.Lock()
	if done {
		counters.End(entered)
	} else {
		counters.Abandon(entered)
	}
	return unlock(e, done)
}

// lock takes the engine's lock.
func lock() *engine.Engine {
	e := handle.Process.Load().Engine
	e.Lock()
	return e
}

// unlock releases the engine's lock and returns done. Restricted Go has no defer.
func unlock(e *engine.Engine, done bool) bool {
	e.Unlock()
	return done
}

// block waits for the request of a blocking call, and frees it. If the request fails,
// or needs ordinary Go, block leaves it in the header for the cgo route and returns false.
func block(e *engine.Engine, h *handle.Header, r *engine.Request, to *handle.Status) bool {
	if !e.WaitDirect(r.Goal(), h.Call()) || r.Status.Failed() {
		h.Pending = uint64(handle.OfRequest(r.ID()))
		return false
	}
	to.Set(&r.Status)
	e.Free(r)
	return true
}

// advance waits for any event, or polls once. It returns false if progress needs ordinary Go, as for a user's operator.
func advance(e *engine.Engine, h *handle.Header, wait bool) bool {
	if wait {
		return e.WaitDirect(e.NextEvent(), h.Call())
	}
	return e.Poll()
}
