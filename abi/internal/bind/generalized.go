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

// generalized is the program's part of a generalized request.
type generalized struct {
	query, free, cancel, state uintptr
	fortran                    bool

	mu              sync.Mutex
	complete, freed bool // one that is freed first keeps its handle, for MPI_Grequest_complete
}

func generalizedOf(q *core.Request) *generalized {
	g, _ := q.Door.(*generalized)
	return g
}

// call calls one of the callbacks. Fortran's takes one more argument, for its error code.
func (g *generalized) call(c *call, fn uintptr, args ...uintptr) error {
	code := onHeap([]int32{handle.MPI_SUCCESS})
	if result := c.libc.CallBack(fn, append(append([]uintptr{g.state}, args...), raw.Addr(&code[0]))...); !g.fortran {
		return asError(result)
	}
	return asError(int(code[0]))
}

// conclude has the program fill in the status of a request that is complete and, unless it is kept, free it.
func (g *generalized) conclude(c *call, to *handle.Status, keep bool) error {
	status := onHeap(make([]handle.Status, 1))
	status[0].SetEmpty()
	err := g.call(c, g.query, raw.Addr(&status[0]))
	if to != nil {
		status[0].Error = to.Error
		*to = status[0]
	}
	runtime.KeepAlive(status)
	if keep {
		return err
	}
	return cmp.Or(g.call(c, g.free), err)
}

// mark sets one of the two flags, and returns them as they were.
func (g *generalized) mark(flag *bool) (complete, freed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	complete, freed, *flag = g.complete, g.freed, true
	return complete, freed
}

func (g *generalized) cancelled(c *call) error {
	complete, _ := g.mark(new(bool))
	if flag := onHeap([]int{truth(complete)}); g.fortran {
		defer runtime.KeepAlive(flag)
		return g.call(c, g.cancel, raw.Addr(&flag[0]))
	}
	return g.call(c, g.cancel, uintptr(truth(complete)))
}

func (g *generalized) release(c *call, q *core.Request) error {
	return cmp.Or(process().Free(q), g.call(c, g.free))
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
		return g.release(c, &q)
	}
	return err
}
