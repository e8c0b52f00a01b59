package direct

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// requests is the caller's array of handles. Waiting and polling change nothing
// that the caller sees, so until it finishes a request a call can still be left
// to the cgo route.
type requests struct {
	e        *engine.Engine
	f        *handle.Frame
	n, array int
}

var sent = handle.OfRequest(engine.AlwaysComplete)

//go:nocheckptr
func (q requests) handle(i int) *handle.Handle { return (*handle.Handle)(unsafe.Add(nil, q.array+4*i)) }

// at returns the request that h names, or nil.
func (q requests) at(h *handle.Handle) *engine.Request { return q.e.Request(h.RequestID()) }

// survey counts the requests that are under way and those that await their
// finish. It reports false unless each is null, or is one that needs nothing of the core.
func (q requests) survey() (pending, done int, ok bool) {
	if q.n < 0 || q.array == 0 {
		return 0, 0, false
	}
	for i := range q.n {
		if *q.handle(i) == sent {
			done++
			continue
		}
		switch r := q.at(q.handle(i)); {
		case r == nil:
			if *q.handle(i) != handle.MPI_REQUEST_NULL {
				return 0, 0, false
			}
		case r.Managed || r.Probed() || r.Status.Failed():
			return 0, 0, false
		case !r.Done():
			pending++
		case r.Active():
			done++
		}
	}
	return pending, done, true
}

// finish ends request i, which is not under way.
func (q requests) finish(i int, to *handle.Status) {
	r := q.at(q.handle(i))
	if r == nil {
		to.SetEmpty()
		*q.handle(i) = handle.MPI_REQUEST_NULL // it may have been in the array twice
		return
	}
	to.Set(&r.Status)
	if !r.Persistent {
		*q.handle(i) = handle.MPI_REQUEST_NULL
	}
	q.e.Finish(r)
}

func (q requests) start() bool {
	if pending, done, ok := q.survey(); !ok || pending+done > 0 {
		return false
	}
	for i := range q.n {
		if r := q.at(q.handle(i)); r == nil || !r.Persistent {
			return false
		}
	}
	for i := range q.n {
		r := q.at(q.handle(i))
		if r.Active() { // it is in the array twice
			return false
		}
		q.e.Start(r)
	}
	return true
}

// all is MPI_Waitall or MPI_Testall.
func (q requests) all(flag, statuses int) bool {
	pending, _, ok := q.survey()
	if !ok || flag == 0 || statuses == 0 {
		return false
	}
	switch {
	case pending == 0:
		q.e.Flush()
	case flag == waiting:
		if !q.await() {
			return false
		}
	default:
		q.e.AdvanceFor(q.n)
		if !q.e.Poll() {
			return false
		}
		pending, _, ok = q.survey()
		if !ok {
			return false
		}
		if pending > 0 {
			setFlag(flag, 0)
			return true
		}
	}
	for i := range q.n {
		if statuses == handle.MPI_STATUS_IGNORE && *q.handle(i) == sent {
			*q.handle(i) = handle.MPI_REQUEST_NULL
		} else if r := q.at(q.handle(i)); statuses == handle.MPI_STATUS_IGNORE && r != nil && !r.Persistent {
			*q.handle(i) = handle.MPI_REQUEST_NULL
			q.e.Free(r)
		} else {
			q.finish(i, statusAt(statuses, i))
		}
	}
	setFlag(flag, 1)
	return true
}

// await waits for all the requests, and reports false if one needs the core.
func (q requests) await() bool {
	for i := q.n - 1; i >= 0; i-- { // the last is likely to complete last
		if r := q.at(q.handle(i)); r != nil && (!r.Done() && !q.e.WaitDirect(r.Goal(), q.f.Call()) || r.Status.Failed()) {
			return false
		}
	}
	return true
}

// ready is survey, once a request is done or none is under way. Without wait it polls at most once.
func (q requests) ready(wait bool) (pending, done int, ok bool) {
	for polled := false; ; polled = true {
		pending, done, ok = q.survey()
		if !ok || done > 0 || pending == 0 || polled && !wait {
			return pending, done, ok
		}
		if !advance(q.e, q.f, wait) {
			return 0, 0, false
		}
	}
}

// nextDone returns the first request from i on that awaits its finish, or n.
func (q requests) nextDone(i int) int {
	for ; i < q.n; i++ {
		if r := q.at(q.handle(i)); r != nil && r.Active() && r.Done() {
			break
		}
	}
	return i
}

// one is MPI_Waitany or MPI_Testany.
func (q requests) one(index, flag, to int) bool {
	if index == 0 || flag == 0 || to == 0 {
		return false
	}
	first := 0
	if q.n >= engine.LongArray && q.array != 0 {
		if i := handle.FindDone(q.e, uintptr(q.array), q.n); i >= 0 {
			first, q.array, q.n = i, q.array+4*i, 1
		}
	}
	pending, done, ok := q.ready(flag == waiting)
	if !ok {
		return false
	}
	i, found := handle.MPI_UNDEFINED, int32(1)
	switch {
	case done > 0:
		i = q.nextDone(0)
		q.finish(i, status(to))
		i += first
	case pending == 0:
		status(to).SetEmpty()
	default:
		found = 0
	}
	setFlag(flag, found)
	return store(index, 4, i)
}

// some is MPI_Waitsome or MPI_Testsome.
func (q requests) some(wait bool, count, indices, statuses int) bool {
	if count == 0 || indices == 0 || statuses == 0 {
		return false
	}
	// The caller wants all that can complete, not just those that an earlier call has seen.
	q.e.AdvanceFor(q.n)
	q.e.Advance()
	pending, done, ok := q.ready(wait)
	if !ok {
		return false
	}
	if pending+done == 0 {
		return store(count, 4, handle.MPI_UNDEFINED)
	}
	n := 0
	for i := q.nextDone(0); i < q.n; i = q.nextDone(i + 1) {
		q.finish(i, statusAt(statuses, n))
		store(indices+4*n, 4, i)
		n++
	}
	return store(count, 4, n)
}
