package engine

import "github.com/tutti-mpi/tutti/internal/rt/raw"

// StartJoin starts a request that completes when all the given sends have. Those stay their holder's.
func (e *Engine) StartJoin(sends []*Request, owner int32, caller uintptr) *Request {
	r, n := e.newRequest(joined), raw.At[run](e.memory.alloc(runSize))
	r.phase, r.Owner, r.Caller = running, owner, caller
	r.Status.clear()
	n.request, n.pending = raw.RefTo(r), 1
	for _, part := range sends {
		if part.Done() {
			continue
		}
		for part.parent != 0 { // an earlier join stands for it
			part = part.parent.Ptr().request.Ptr()
		}
		if part != r {
			part.parent = raw.RefTo(n)
			n.pending++
		}
	}
	e.countOff(n)
	return r
}

// joinedDone completes a part of a join, as if it were none.
func (e *Engine) joinedDone(part *Request) {
	n := part.parent.Ptr()
	part.parent = 0
	e.complete(part)
	e.countOff(n)
}

func (e *Engine) countOff(n *run) {
	n.pending--
	if n.pending == 0 {
		r := n.request.Ptr()
		e.memory.free(raw.Addr(n), runSize)
		e.complete(r)
	}
}
