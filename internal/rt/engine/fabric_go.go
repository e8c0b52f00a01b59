package engine

import (
	"fmt"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// The dialect names these functions, but reaches them only in an engine that has a
// fabric, and such an engine gets no direct calls.

const (
	// mostExposed bounds the memory that waiting offers keep pinned. Later ones are streamed.
	mostExposed = 256
	mostEvents  = 64 // in one poll
)

// HasFabric reports whether the engine calls a library, and so must not be called directly.
func (e *Engine) HasFabric() bool { return e.net.hasFabric }

// touchFabric wakes a sleeper whose descriptor another caller's use of the library may silence.
func (e *Engine) touchFabric() Fabric {
	if e.net.fabricArmed {
		e.net.fabricArmed = false
		e.node.ring(e.node.own.Ptr())
	}
	return e.net.fabric
}

//go:noinline
func (e *Engine) fabricSend(w *wire, parts *[2]segment) (sent int) {
	f := e.touchFabric()
	for _, p := range parts {
		for p.size > 0 {
			n := f.Send(int(w.peer), p.addr, p.size)
			if n == 0 {
				return sent
			}
			sent, p.addr, p.size = sent+n, p.addr+uintptr(n), p.size-n
		}
	}
	return sent
}

//go:noinline
func (e *Engine) fabricPoll() bool {
	f := e.touchFabric()
	for i := range mostEvents {
		switch event := f.Next(); event.Kind {
		case Nothing:
			return i > 0
		case Arrived:
			if l := e.link(int32(event.Peer)); l.wire != 0 {
				e.absorb(l, event.Addr, event.N)
			}
		case Fetched:
			r := e.requests.at(event.ID)
			e.enqueue(r.link.Ptr(), &r.link.Ptr().backlog, r, toConfirm)
		case Broken:
			if event.Peer >= 0 {
				e.sever(e.link(int32(event.Peer)).wire.Ptr(), fmt.Errorf("%w: %w", ErrClosed, event.Err))
			} else if !e.net.excused {
				e.net.carrier.Lost(-1, event.Err)
			}
		}
	}
	return true
}

// fabricExpose lets the receiver of an offer read the message.
//
//go:noinline
func (e *Engine) fabricExpose(rec *record, r *Request) {
	if r.data.layout != 0 || r.data.size <= wireEagerLimit || e.offers >= mostExposed {
		return
	}
	if window, ok := e.touchFabric().Expose(r.data.addr, r.data.size); ok {
		rec.waiting, rec.addr, rec.position, r.source = true, uintptr(window.Addr), window.Key, window.Handle
	}
}

//go:noinline
func (e *Engine) fabricWithdraw(r *Request) { e.touchFabric().Withdraw(r.source) }

//go:noinline
func (e *Engine) fabricRead(w *wire, r *Request) bool {
	return e.touchFabric().Read(int(w.peer), *raw.At[Window](r.source), r.data.addr, r.wanted, r.id)
}

// fabricRest is Fabric.Rest.
//
//go:noinline
func (e *Engine) fabricRest() int64 {
	limit := e.net.fabric.Rest()
	e.net.fabricArmed = limit != 0
	return limit
}
