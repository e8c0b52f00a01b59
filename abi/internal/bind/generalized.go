package bind

import (
	"cmp"
	"runtime"
	"sync"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// generalized holds the callbacks and the state of a generalized request.
type generalized struct {
	query, free, cancel, state uintptr
	fortran                    bool

	mu       sync.Mutex
	complete bool
	freed    bool // a request that is freed before it is complete keeps its handle, for MPI_Grequest_complete
}

func generalizedOf(q *core.Request) *generalized {
	g, _ := q.State.(*generalized)
	return g
}

// call calls one of the callbacks, with the state and then args.
func (g *generalized) call(fn uintptr, args ...any) error {
	return asError(callBack(fn, g.fortran, append([]any{g.state}, args...)...))
}

// finish calls the query callback of a complete request for its status, and then the free callback unless keep is
// set.
func (g *generalized) finish(to *handle.Status, keep bool) error {
	status := onHeap(make([]handle.Status, 1))
	status[0].SetEmpty()
	err := g.call(g.query, raw.Addr(&status[0]))
	if to != nil {
		status[0].Error = to.Error
		*to = status[0]
	}
	runtime.KeepAlive(status)
	if keep {
		return err
	}
	return cmp.Or(g.call(g.free), err)
}

// markFreed records MPI_Request_free, and reports whether the request is complete.
func (g *generalized) markFreed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.freed = true
	return g.complete
}

func (g *generalized) callCancel() error {
	g.mu.Lock()
	complete := g.complete
	g.mu.Unlock()
	return g.call(g.cancel, handle.Bool(complete))
}

func (g *generalized) release(q *core.Request) error {
	return cmp.Or(process().Free(q), g.call(g.free))
}

func (c *call) GrequestStart(query, free, cancel, state uintptr) (handle.Handle, error) {
	return handleOf(process().StartGeneralized(&generalized{query: query, free: free, cancel: cancel, state: state, fortran: c.Form == handle.Fortran}))
}

func (c *call) GrequestComplete(h handle.Handle) error {
	q, err := request(h)
	g := generalizedOf(&q)
	if g == nil {
		return cmp.Or(err, fault.New(fault.Request, "the request is %#x, which is not a generalized one", uint32(h)))
	}
	g.mu.Lock()
	twice, freed := g.complete, g.freed
	g.complete = true
	if !twice {
		err = process().CompleteGeneralized(&q)
	}
	g.mu.Unlock()
	switch {
	case twice:
		return fault.New(fault.Request, "the request is complete already")
	case freed:
		return g.release(&q)
	}
	return err
}
