package direct

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

func mpiStart(args *startArgs) bool {
	q := requests{lock(), &args.Header, 1, args.Request}
	return unlock(q.e, q.start())
}

func mpiStartall(args *startallArgs) bool {
	q := requests{lock(), &args.Header, args.Count, args.ArrayOfRequests}
	return unlock(q.e, q.start())
}

func mpiWait(args *waitArgs) bool {
	q := requests{lock(), &args.Header, 1, args.Request}
	return unlock(q.e, q.all(noFlag, args.Status))
}

func mpiTest(args *testArgs) bool {
	q := requests{lock(), &args.Header, 1, args.Request}
	return unlock(q.e, q.all(args.Flag, args.Status))
}

func mpiWaitall(args *waitallArgs) bool {
	q := requests{lock(), &args.Header, args.Count, args.ArrayOfRequests}
	return unlock(q.e, q.all(noFlag, args.ArrayOfStatuses))
}

func mpiTestall(args *testallArgs) bool {
	q := requests{lock(), &args.Header, args.Count, args.ArrayOfRequests}
	return unlock(q.e, q.all(args.Flag, args.ArrayOfStatuses))
}

func mpiWaitany(args *waitanyArgs) bool {
	q := requests{lock(), &args.Header, args.Count, args.ArrayOfRequests}
	return unlock(q.e, q.one(args.Index, noFlag, args.Status))
}

func mpiTestany(args *testanyArgs) bool {
	q := requests{lock(), &args.Header, args.Count, args.ArrayOfRequests}
	return unlock(q.e, q.one(args.Index, args.Flag, args.Status))
}

func mpiWaitsome(args *waitsomeArgs) bool {
	q := requests{lock(), &args.Header, args.Incount, args.ArrayOfRequests}
	return unlock(q.e, q.some(true, args.Outcount, args.ArrayOfIndices, args.ArrayOfStatuses))
}

func mpiTestsome(args *testsomeArgs) bool {
	q := requests{lock(), &args.Header, args.Incount, args.ArrayOfRequests}
	return unlock(q.e, q.some(false, args.Outcount, args.ArrayOfIndices, args.ArrayOfStatuses))
}

// requests is the program's array of request handles, with the engine locked. Waiting and polling change nothing
// that the program sees, so a call can be left to the cgo route until it has finished a request.
type requests struct {
	e     *engine.Engine
	h     *handle.Header
	n     int
	array uintptr
}

// completeSend is the one handle of all the sends that were complete when they started.
var completeSend = handle.OfRequest(engine.AlwaysComplete)

//go:nocheckptr
func (q requests) handle(i int) *handle.Handle {
	return (*handle.Handle)(unsafe.Add(nil, q.array+uintptr(4*i)))
}

// at returns the request that h names, or nil.
func (q requests) at(h *handle.Handle) *engine.Request { return q.e.Request(h.RequestID()) }

// tally counts the requests that are in progress, and those that are complete but still active. It returns false if a
// handle is invalid, or a request has failed or needs the core.
func (q requests) tally() (pending, done int, ok bool) {
	if q.n < 0 || q.array == 0 {
		return 0, 0, false
	}
	for i := range q.n {
		if *q.handle(i) == completeSend {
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

// finish stores the status of request i, which is not in progress, and frees or deactivates it.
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
	if pending, done, ok := q.tally(); !ok || pending+done > 0 {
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

// all implements MPI_Waitall and MPI_Testall.
func (q requests) all(flag, statuses uintptr) bool {
	pending, _, ok := q.tally()
	if !ok || flag == 0 || statuses == 0 {
		return false
	}
	switch {
	case pending == 0:
		q.e.Flush()
	case flag == noFlag:
		if !q.awaitAll() {
			return false
		}
	default:
		q.e.AdvanceFor(q.n)
		if !q.e.Poll() {
			return false
		}
		pending, _, ok = q.tally()
		if !ok {
			return false
		}
		if pending > 0 {
			setFlag(flag, 0)
			return true
		}
	}
	for i := range q.n {
		if statuses == handle.MPI_STATUS_IGNORE && *q.handle(i) == completeSend {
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

// awaitAll waits for all the requests. It returns false if one fails or needs the core.
func (q requests) awaitAll() bool {
	for i := q.n - 1; i >= 0; i-- { // the last is likely to complete last
		if r := q.at(q.handle(i)); r != nil && (!r.Done() && !q.e.WaitDirect(r.Goal(), q.h.Call()) || r.Status.Failed()) {
			return false
		}
	}
	return true
}

// awaitAny waits until a request is complete or none is in progress, and returns the tally. Unless wait is set, it
// polls at most once.
func (q requests) awaitAny(wait bool) (pending, done int, ok bool) {
	for polled := false; ; polled = true {
		pending, done, ok = q.tally()
		if !ok || done > 0 || pending == 0 || polled && !wait {
			return pending, done, ok
		}
		if !advance(q.e, q.h, wait) {
			return 0, 0, false
		}
	}
}

// nextDone returns the index of the first request from i on that is complete but still active, or n.
func (q requests) nextDone(i int) int {
	for ; i < q.n; i++ {
		if r := q.at(q.handle(i)); r != nil && r.Active() && r.Done() {
			break
		}
	}
	return i
}

// one implements MPI_Waitany and MPI_Testany.
func (q requests) one(index, flag, to uintptr) bool {
	if index == 0 || flag == 0 || to == 0 {
		return false
	}
	first := 0
	if q.n >= engine.LongArray && q.array != 0 {
		if i := handle.FindDone(q.e, q.array, q.n); i >= 0 {
			first = i
			q.array, q.n = q.array+uintptr(4*i), 1
		}
	}
	pending, done, ok := q.awaitAny(flag == noFlag)
	if !ok {
		return false
	}
	i := handle.MPI_UNDEFINED
	found := int32(1)
	switch {
	case done > 0:
		i = q.nextDone(0)
		q.finish(i, statusAt(to, 0))
		i += first
	case pending == 0:
		statusAt(to, 0).SetEmpty()
	default:
		found = 0
	}
	setFlag(flag, found)
	return store(index, 4, i)
}

// some implements MPI_Waitsome and MPI_Testsome.
func (q requests) some(wait bool, count, indices, statuses uintptr) bool {
	if count == 0 || indices == 0 || statuses == 0 {
		return false
	}
	// The caller wants all that can complete, not just those that an earlier call has seen.
	q.e.AdvanceFor(q.n)
	q.e.Advance()
	pending, done, ok := q.awaitAny(wait)
	if !ok {
		return false
	}
	if pending+done == 0 {
		return store(count, 4, handle.MPI_UNDEFINED)
	}
	n := 0
	for i := q.nextDone(0); i < q.n; i = q.nextDone(i + 1) {
		q.finish(i, statusAt(statuses, n))
		store(indices+uintptr(4*n), 4, i)
		n++
	}
	return store(count, 4, n)
}
